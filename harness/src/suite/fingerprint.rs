//! Digests of a case's content. Goldens store them, so the encoding never changes.

use sha2::{Digest, Sha256};

use crate::keys::Value;

#[derive(Default)]
pub struct Fingerprint(Sha256);

impl Fingerprint {
    fn tagged(&mut self, tag: u8, bytes: &[u8]) -> &mut Self {
        self.0.update([tag]);
        self.0.update((bytes.len() as u64).to_le_bytes());
        self.0.update(bytes);
        self
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.tagged(b's', text.as_bytes())
    }

    /// Layout, comments and `2` for `2.0` make no difference.
    pub fn value(&mut self, value: &Value) -> &mut Self {
        match value {
            Value::Integer(whole) => self.tagged(b'i', &whole.to_le_bytes()),
            Value::Float(real) if (*real as i128 as f64).to_bits() == real.to_bits() => {
                self.value(&Value::Integer(*real as i128))
            }
            Value::Float(real) => self.tagged(b'f', &real.to_le_bytes()),
            Value::Boolean(holds) => self.tagged(b'b', &[u8::from(*holds)]),
            Value::Text(text) => self.text(text),
            Value::List(items) => {
                items.iter().fold(self.tagged(b'[', &[]), |this, item| this.value(&item.value)).tagged(b']', &[])
            }
            Value::Table(entries) => {
                let mut sorted: Vec<_> = entries.iter().collect();
                sorted.sort_by_key(|entry| &entry.key);
                sorted
                    .iter()
                    .fold(self.tagged(b'{', &[]), |this, entry| this.text(&entry.key).value(&entry.node.value))
                    .tagged(b'}', &[])
            }
        }
    }

    pub fn finish(&mut self) -> String {
        hex::encode(&self.0.finalize_reset()[..16])
    }
}
