//! An HTTP proxy that leads to one test server, whatever host it is asked for.

use std::io::{self, BufReader, Read};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Server;
use super::http::{Head, Listener, write_head};

pub struct Proxy {
    listener: Listener,
    asked: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    pub fn to(server: &Server) -> Self {
        Self::start(server.address(), None)
    }

    /// Answers 407 unless it is given these `user:password` credentials.
    pub fn with_login(server: &Server, credentials: &str) -> Self {
        let login = format!("Basic {}", STANDARD.encode(credentials));
        Self::start(server.address(), Some(login))
    }

    fn start(server: SocketAddr, login: Option<String>) -> Self {
        let asked = Arc::<Mutex<Vec<String>>>::default();
        let log = asked.clone();
        let listener = Listener::start(move |mut client, _| {
            let mut reader = BufReader::new(client.try_clone()?);
            loop {
                let head = Head::read(&mut reader)?;
                let line = format!("{} {}", head.method, head.target);
                log.lock().unwrap().push(line);
                if login.is_none() || head.header("proxy-authorization") == login.as_deref() {
                    return forward(&head, reader, client, TcpStream::connect(server)?);
                }
                head.read_body(&mut reader)?;
                let status = "HTTP/1.1 407 Proxy Authentication Required";
                let headers = [("proxy-authenticate", "Basic"), ("content-length", "0")];
                write_head(&mut client, status, headers)?;
            }
        });
        Self { listener, asked }
    }

    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address())
    }

    /// `CONNECT llm.test:443`, `POST http://llm.test/v1/messages` and the like, refused or not.
    pub fn asked(&self) -> Vec<String> {
        self.asked.lock().unwrap().clone()
    }
}

fn forward(
    head: &Head,
    from_client: impl Read + Send + 'static,
    mut client: TcpStream,
    mut server: TcpStream,
) -> io::Result<()> {
    if head.method == "CONNECT" {
        write_head(&mut client, "HTTP/1.1 200 Connection established", [])?;
    } else {
        let path = head.target.splitn(4, '/').nth(3).unwrap_or_default();
        let headers = head.headers.iter().map(|(name, value)| (&**name, &**value));
        let headers = headers.filter(|(name, _)| !name.starts_with("proxy-"));
        // One request a connection, so that the next is seen here too.
        let headers = headers.chain([("connection", "close")]);
        let line = format!("{} /{path} HTTP/1.1", head.method);
        write_head(&mut server, &line, headers)?;
    }
    let from_server = server.try_clone()?;
    thread::spawn(move || relay(from_client, server));
    relay(from_server, client)
}

fn relay(mut from: impl Read, mut to: TcpStream) -> io::Result<()> {
    let copied = io::copy(&mut from, &mut to);
    copied.and(to.shutdown(Shutdown::Write))
}
