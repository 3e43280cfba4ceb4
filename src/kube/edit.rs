//! Reading, changing and writing an object that others write too.

use serde_json::Value as Json;

use super::{Api, ApiError};

const ATTEMPTS: usize = 10;

impl Api {
    /// Starts again if another write gets in between, and writes nothing if nothing changes. Says whether the object
    /// exists.
    pub async fn edit(&self, path: &str, change: impl Fn(&mut Json)) -> Result<bool, ApiError> {
        let mut attempts = 1..ATTEMPTS;
        loop {
            let Some(stored) = self.get_if_exists(path).await? else { return Ok(false) };
            let stored = stored.value().to_json();
            let mut changed = stored.clone();
            change(&mut changed);
            if changed == stored {
                return Ok(true);
            }
            match self.replace(path, &changed).await {
                Err(error) if error.is_conflict() && attempts.next().is_some() => {}
                written => return written.map(|_| true),
            }
        }
    }
}
