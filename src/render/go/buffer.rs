//! Builds a string piece by piece, and fails before the string outgrows the limit on one value.

use super::Result;
use super::meter::check_value_size;

#[derive(Default)]
pub struct Buffer(Vec<u8>);

impl Buffer {
    pub fn push(&mut self, text: impl AsRef<[u8]>) -> Result<()> {
        check_value_size(self.0.len() + text.as_ref().len())?;
        self.0.extend_from_slice(text.as_ref());
        Ok(())
    }

    pub fn push_char(&mut self, c: char) -> Result<()> {
        self.push(c.encode_utf8(&mut [0; 4]))
    }

    pub fn repeat(&mut self, text: impl AsRef<[u8]>, count: usize) -> Result<()> {
        check_value_size(text.as_ref().len().saturating_mul(count))?;
        self.push(text.as_ref().repeat(count))
    }

    pub fn join(
        parts: impl Iterator<Item = Result<impl AsRef<[u8]>>>,
        separator: impl AsRef<[u8]>,
    ) -> Result<Self> {
        let mut out = Self::default();
        for (position, part) in parts.enumerate() {
            if position > 0 {
                out.push(&separator)?;
            }
            out.push(part?)?;
        }
        Ok(out)
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
