//! A quiet holder gives back the memory that scrolling and resizing took.

use std::time::{Duration, Instant};

use super::Holder;

/// The next scroll takes the rows again, which should not happen for every line.
const QUIET: Duration = Duration::from_secs(2);

impl Holder<'_> {
    /// Returns when to call it again.
    pub(super) fn shed_spare_rows(&mut self, now: Instant) -> Option<Instant> {
        let mut margins: Vec<_> = self.links.iter_mut().filter_map(|link| link.stage.margin()).collect();
        let has_spare_rows =
            self.pilot.screen().has_spare_rows() || margins.iter().any(|it| it.screen().has_spare_rows());
        let due = has_spare_rows.then_some(self.last_output + QUIET)?;
        if now < due {
            return Some(due);
        }
        self.pilot.shed_spare_rows();
        margins.iter_mut().for_each(|margin| margin.shed_spare_rows());
        aye_sys::process::release_memory();
        None
    }
}
