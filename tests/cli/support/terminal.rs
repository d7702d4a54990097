//! A pseudo-terminal for a child process.

#![allow(unsafe_code)]

use std::ffi::CStr;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::process::{ioctl_tiocsctty, setsid};

pub struct Terminal {
    master: File,
    slave: File,
}

impl Terminal {
    /// Not `openpty`, whose descriptors would leak into the children of concurrent tests.
    pub fn open() -> Self {
        let master = open_device("/dev/ptmx");
        let (fd, mut name) = (master.as_raw_fd(), [0u8; 64]);
        // SAFETY: `fd` is open, and `name` is as long as the call is told.
        unsafe {
            assert_eq!(libc::grantpt(fd), 0);
            assert_eq!(libc::unlockpt(fd), 0);
            assert_eq!(libc::ptsname_r(fd, name.as_mut_ptr().cast(), name.len()), 0);
        }
        let name = CStr::from_bytes_until_nul(&name).unwrap();
        let slave = open_device(name.to_str().unwrap());
        Self { master, slave }
    }

    /// The user's side: keyboard and screen.
    pub fn master(&self) -> File {
        self.master.try_clone().unwrap()
    }

    /// The program's side.
    pub fn stream(&self) -> Stdio {
        self.slave.try_clone().unwrap().into()
    }

    /// Makes the command's stderr its controlling terminal, so that Ctrl-C sends it a signal.
    pub fn control(command: &mut Command) {
        let attach = || {
            setsid()?;
            Ok(ioctl_tiocsctty(rustix::stdio::stderr())?)
        };
        // SAFETY: `attach` makes two system calls, and neither allocates nor locks.
        unsafe { command.pre_exec(attach) };
    }
}

fn open_device(path: &str) -> File {
    let mut options = File::options();
    options.read(true).write(true).custom_flags(libc::O_NOCTTY);
    options.open(path).unwrap()
}
