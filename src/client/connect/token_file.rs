//! A token in a file that may be replaced at any time, as the kubelet does with a pod's token.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use http::HeaderValue;
use jiff::{SignedDuration, Timestamp};

use super::credential::{Credential, bearer};

const READ_AGAIN_AFTER: SignedDuration = SignedDuration::from_secs(5);

pub struct TokenFile {
    path: PathBuf,
    /// Used while the file is missing or empty, which it may be in the middle of a rotation.
    last_good: Option<HeaderValue>,
}

impl TokenFile {
    /// `inline` is the kubeconfig's own token, which counts only until the file has been read.
    pub fn new(path: PathBuf, inline: Option<HeaderValue>) -> Self {
        Self { path, last_good: inline }
    }

    pub fn read(&mut self) -> Result<Credential> {
        match self.header() {
            Ok(header) => self.last_good = Some(header),
            Err(_) if self.last_good.is_some() => {}
            Err(error) => {
                return Err(error).context(format!("cannot use the token file {}", self.path.display()));
            }
        }
        let expires = Timestamp::now().checked_add(READ_AGAIN_AFTER)?;
        Ok(Credential { authorization: self.last_good.clone(), identity: None, expires: Some(expires) })
    }

    fn header(&self) -> Result<HeaderValue> {
        let token = fs::read_to_string(&self.path)?;
        ensure!(!token.trim().is_empty(), "it is empty");
        bearer(&token)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_good_token_outlasts_a_bad_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("token");
        let mut file = TokenFile::new(path.clone(), bearer("inline").ok());
        for (content, expected) in [
            ("", "Bearer inline"),
            ("first\n", "Bearer first"),
            ("\n", "Bearer first"),
            ("two\nlines", "Bearer first"),
            (" second\r\n", "Bearer second"),
        ] {
            fs::write(&path, content).unwrap();
            assert_eq!(file.read().unwrap().authorization.unwrap(), expected, "{content:?}");
        }
    }
}
