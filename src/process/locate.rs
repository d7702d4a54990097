//! Which files a command line would run.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// The executable that `program` names, as a shell would find it.
pub fn locate(program: &str) -> Option<PathBuf> {
    let search = std::env::var_os("PATH").unwrap_or("/usr/bin:/bin".into());
    let directories = if program.contains('/') {
        vec![PathBuf::new()]
    } else {
        std::env::split_paths(&search).collect()
    };
    let is_executable = |path: &PathBuf| {
        path.metadata()
            .is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
    };
    directories.into_iter().map(|directory| directory.join(program)).find(is_executable)
}

/// The program, and each argument that names a file: it may be an interpreter's script.
pub fn files_run_by(command: &[String], directory: &Path) -> Vec<PathBuf> {
    let named = command.iter().map(|word| directory.join(word)).filter(|path| path.is_file());
    command.first().and_then(|program| locate(program)).into_iter().chain(named).collect()
}

/// Where `path` leads, and each link on the way there: replacing any of them replaces the file.
pub fn links_and_target(path: &Path) -> Vec<PathBuf> {
    let unresolved =
        |path: &Path| Some(path.with_file_name(".").canonicalize().ok()?.join(path.file_name()?));
    let links = path.ancestors().filter(|part| part.is_symlink()).filter_map(unresolved);
    links.chain(path.canonicalize().ok().or_else(|| unresolved(path))).collect()
}
