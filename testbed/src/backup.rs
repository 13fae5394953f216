//! Backing etcd up, and restoring it.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::Cluster;
use crate::process::folder;

/// A copy of etcd's data folder.
pub struct Backup(TempDir);

impl Cluster {
    /// Copies etcd's data as it is now.
    pub fn back_up(&self) -> Backup {
        let backup = Backup(folder());
        let mut etcd = self.plane().etcd.process();
        etcd.signal("STOP");
        copy(&self.plane().path("etcd"), backup.0.path());
        etcd.signal("CONT");
        backup
    }

    /// Stops the API server and etcd, puts the copy back, and starts both again on the same ports.
    pub fn restore(&self, backup: &Backup) {
        // The controllers go on watching from versions that are now in the future.
        self.discard();
        let plane = self.plane();
        plane.while_stopped(|| {
            fs::remove_dir_all(plane.path("etcd")).expect("remove etcd's data");
            copy(&backup.0.path().join("etcd"), &plane.path(""));
        });
    }
}

fn copy(source: &Path, into: &Path) {
    let status = Command::new("cp").arg("-a").arg(source).arg(into).status();
    assert!(status.is_ok_and(|status| status.success()), "cannot copy {}", source.display());
}
