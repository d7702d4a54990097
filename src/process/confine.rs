//! Both levels: Landlock closes the file system, and seccomp the ways around it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreatedAttr, Scope,
};
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use rustix::thread::{CapabilitySet, CapabilitySets};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::policy::{Level, Policy};

const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];
/// The first version that stops `truncate`.
const OLDEST_LANDLOCK: ABI = ABI::V3;
const NEWEST_LANDLOCK: ABI = ABI::V10;
const SOCKET_TYPE_MASK: u64 = 0xf;
const F_SETOWN_EX: i32 = 15;

/// Restricts this process, and all that it starts, for good.
pub fn confine(policy: &Policy) -> Result<()> {
    restrict_files(policy).context("Landlock needs Linux 6.2 or later, and has to be enabled")?;
    close_inherited_descriptors()?;
    // Landlock has set `no_new_privs`, so not even root regains these by running a program.
    let none = CapabilitySet::empty();
    rustix::thread::set_capabilities(
        None,
        CapabilitySets { effective: none, permitted: none, inheritable: none },
    )?;
    restrict_system_calls(policy).context("cannot install a seccomp filter")
}

/// What the caller of nanocode left open, such as `3>log`, is past the reach of any rule.
#[expect(unsafe_code, reason = "rustix does not wrap close_range")]
fn close_inherited_descriptors() -> Result<()> {
    // SAFETY: the descriptors are only marked, and stay open until the next program starts.
    let result =
        unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) };
    anyhow::ensure!(result == 0, std::io::Error::last_os_error());
    Ok(())
}

fn required() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

fn restrict_files(policy: &Policy) -> Result<()> {
    let (read, all) = (AccessFs::from_read(NEWEST_LANDLOCK), AccessFs::from_all(NEWEST_LANDLOCK));
    let shared_memory = policy.has_own_shared_memory().then(|| Policy::SHARED_MEMORY.into());
    let writable =
        policy.writable.iter().cloned().chain(shared_memory).chain(DEVICES.map(Into::into));
    let readable = policy.readable.iter().cloned().chain(open_parts_of_proc(policy));
    let mut rules = required()
        .handle_access(AccessFs::from_all(OLDEST_LANDLOCK))?
        // Where the kernel lacks the later rights, seccomp takes over.
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(all)?
        .scope(Scope::from_all(NEWEST_LANDLOCK))?
        .create()?;
    for (path, access) in readable.map(|path| (path, read)).chain(writable.map(|path| (path, all)))
    {
        // A link here would be an earlier command's, made to widen the grant.
        if let Ok(place) = openat2(
            CWD,
            path,
            OFlags::PATH | OFlags::CLOEXEC,
            Mode::empty(),
            ResolveFlags::NO_SYMLINKS,
        ) {
            rules = rules.add_rule(PathBeneath::new(place, access))?;
        }
    }
    rules.restrict_self()?;
    Ok(())
}

/// Without a process namespace, `/proc` would show the command lines of other processes.
fn open_parts_of_proc(policy: &Policy) -> Vec<PathBuf> {
    let facts = [
        "self",
        "cpuinfo",
        "meminfo",
        "stat",
        "loadavg",
        "uptime",
        "version",
        "filesystems",
        "sys",
    ];
    match policy.level {
        Level::Strict => vec!["/proc".into()],
        _ => facts
            .iter()
            .filter_map(|name| Path::new("/proc").join(name).canonicalize().ok())
            .collect(),
    }
}

fn restrict_system_calls(policy: &Policy) -> Result<()> {
    let is_strict = policy.level == Level::Strict;
    let guards_signals = is_strict || required().scope(Scope::Signal).is_ok();
    let guards_unix_sockets = required().handle_access(AccessFs::ResolveUnix).is_ok();
    let argument = |index, operator, value: i32| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, operator, value as u64)
    };

    // io_uring would do any of this unseen, and keyrings hold the user's credentials.
    let mut always =
        vec![libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key];
    let mut denied = BTreeMap::new();

    let mut families = vec![libc::AF_UNSPEC];
    if policy.net || is_strict {
        families.extend([libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK]);
    }
    if guards_unix_sockets {
        families.push(libc::AF_UNIX);
    } else {
        // One of a pair of datagram sockets can still send to any address.
        let of_type = |kind| {
            SeccompRule::new(vec![argument(1, SeccompCmpOp::MaskedEq(SOCKET_TYPE_MASK), kind)?])
        };
        denied.insert(
            libc::SYS_socketpair,
            vec![of_type(libc::SOCK_DGRAM)?, of_type(libc::SOCK_RAW)?],
        );
    }
    let is_other = families.into_iter().map(|family| argument(0, SeccompCmpOp::Ne, family));
    denied.insert(libc::SYS_socket, vec![SeccompRule::new(is_other.collect::<Result<_, _>>()?)?]);

    if !guards_signals {
        always.extend([
            libc::SYS_kill,
            libc::SYS_tkill,
            libc::SYS_tgkill,
            libc::SYS_pidfd_send_signal,
        ]);
        always.extend([libc::SYS_rt_sigqueueinfo, libc::SYS_rt_tgsigqueueinfo]);
        let command = |command| SeccompRule::new(vec![argument(1, SeccompCmpOp::Eq, command)?]);
        denied.insert(libc::SYS_fcntl, vec![command(libc::F_SETOWN)?, command(F_SETOWN_EX)?]);
    }
    denied.extend(always.into_iter().map(|call| (call, Vec::new())));
    #[cfg(target_arch = "x86_64")]
    {
        // The x32 ABI reaches the same calls under other numbers.
        const X32: i64 = 0x4000_0000;
        denied.extend(denied.clone().into_iter().map(|(call, rules)| (call | X32, rules)));
    }

    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    let filter = SeccompFilter::new(
        denied,
        SeccompAction::Allow,
        refuse,
        std::env::consts::ARCH.try_into()?,
    )?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
