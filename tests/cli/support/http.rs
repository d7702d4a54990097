//! Just enough HTTP/1.1 for the server and the proxy.

use std::io::{self, BufRead, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

/// Accepts connections on a free loopback port until it is dropped.
pub struct Listener {
    pub address: SocketAddr,
    closed: Arc<AtomicBool>,
}

impl Listener {
    /// Gives each connection, with its number from 1, to `serve` on a thread of its own.
    /// I/O errors only end the connection: tests kill their clients on purpose.
    pub fn start(
        serve: impl Fn(TcpStream, usize) -> io::Result<()> + Clone + Send + 'static,
    ) -> Self {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let listener = Self { address: socket.local_addr().unwrap(), closed: Arc::default() };
        let closed = listener.closed.clone();
        thread::spawn(move || {
            let streams = socket.incoming().flatten();
            for (stream, number) in streams.zip(1..) {
                if closed.load(Ordering::SeqCst) {
                    break;
                }
                let serve = serve.clone();
                thread::spawn(move || stream.set_nodelay(true).and(serve(stream, number)));
            }
        });
        listener
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.closed.store(true, Ordering::SeqCst);
        // Only a connection wakes a thread that is blocked in `accept`.
        let _ = TcpStream::connect(self.address);
    }
}

/// A request line and its headers.
#[derive(Clone, Debug, Default)]
pub struct Head {
    pub method: String,
    pub target: String,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
}

impl Head {
    /// Fails with `UnexpectedEof` once the client has hung up.
    pub fn read(reader: &mut impl BufRead) -> io::Result<Self> {
        let line = read_line(reader)?;
        let [method, target, _version] = line.split(' ').collect::<Vec<_>>()[..] else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        let mut headers = Vec::new();
        while let Some((name, value)) = read_line(reader)?.split_once(':') {
            headers.push((name.to_lowercase(), value.trim().to_owned()));
        }
        Ok(Self { method: method.into(), target: target.into(), headers })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let (_, value) = self.headers.iter().find(|(key, _)| key == name)?;
        Some(value)
    }

    pub fn read_body(&self, reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
        if self.header("transfer-encoding") != Some("chunked") {
            let length = self.header("content-length").unwrap_or("0");
            return read_bytes(reader, length, 10);
        }
        let mut body = Vec::new();
        loop {
            let length = read_line(reader)?;
            let chunk = read_bytes(reader, &length, 16)?;
            read_line(reader)?;
            if chunk.is_empty() {
                return Ok(body);
            }
            body.extend(chunk);
        }
    }
}

fn read_line(reader: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    reader.read_line(&mut line)?;
    let whole = line.strip_suffix("\r\n");
    Ok(whole.ok_or(io::ErrorKind::UnexpectedEof)?.to_owned())
}

fn read_bytes(reader: &mut impl BufRead, length: &str, radix: u32) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; usize::from_str_radix(length, radix).map_err(io::Error::other)?];
    reader.read_exact(&mut bytes)?;
    Ok(bytes)
}

pub fn write_head<'a>(
    out: &mut impl Write,
    first_line: &str,
    headers: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> io::Result<()> {
    let mut head = format!("{first_line}\r\n");
    for (name, value) in headers {
        head += &format!("{name}: {value}\r\n");
    }
    out.write_all((head + "\r\n").as_bytes())?;
    out.flush()
}

/// An empty chunk ends the body.
pub fn write_chunk(out: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    let length = format!("{:x}\r\n", bytes.len());
    out.write_all(&[length.as_bytes(), bytes, b"\r\n"].concat())?;
    out.flush()
}
