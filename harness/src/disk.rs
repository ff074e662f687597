//! Writing files so that a full disk or a kill leaves the old one whole.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// The parent folder, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Writes beside `path`, then renames over it. Missing folders are made.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let replace = || {
        let folder = folder_of(path);
        fs::create_dir_all(folder)?;
        let draft = tempfile::Builder::new()
            .prefix(".proofmark-")
            .permissions(fs::Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        let mut writer = BufWriter::new(draft.as_file());
        write(&mut writer)?;
        writer.flush()?;
        drop(writer);
        draft.as_file().sync_all()?;
        draft.persist(path).map(drop).map_err(|failure| failure.error)
    };
    replace()
        .map_err(|error: io::Error| io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_no_litter() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("golden.toml");
        write_whole(&path, |file| file.write_all(b"old")).unwrap();
        let failure = write_whole(&path, |file| file.write_all(b"ne").and(Err(io::ErrorKind::StorageFull.into())));
        assert!(failure.unwrap_err().to_string().contains("golden.toml"));
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
