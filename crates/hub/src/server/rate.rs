//! How often something may happen.

use std::collections::HashMap;
use std::time::{Duration, Instant};

/// `burst` at once, and then one for each `gap`.
#[derive(Clone, Copy)]
pub struct Rate {
    pub gap: Duration,
    pub burst: u32,
}

impl Rate {
    pub const fn each_second(count: u32) -> Self {
        Self { gap: Duration::from_nanos(1_000_000_000 / count as u64), burst: 2 * count }
    }

    /// `paid_off` is when all that was taken has grown back. `Err` is how long to wait.
    pub fn take(self, paid_off: &mut Instant, now: Instant) -> Result<(), Duration> {
        let after = now.max(*paid_off) + self.gap;
        match (after - now).checked_sub(self.gap * self.burst).filter(|wait| !wait.is_zero()) {
            Some(wait) => Err(wait),
            None => {
                *paid_off = after;
                Ok(())
            }
        }
    }

    /// Holds up a sender that is too quick, and loses none of its messages.
    pub async fn pace(self, paid_off: &mut Instant) {
        while let Err(wait) = self.take(paid_off, Instant::now()) {
            tokio::time::sleep(wait).await;
        }
    }
}

/// By who takes.
#[derive(Default)]
pub struct Ledger(HashMap<String, Instant>);

impl Ledger {
    pub fn take(&mut self, who: &str, rate: Rate, now: Instant) -> Result<(), Duration> {
        if self.0.len() == self.0.capacity() {
            self.0.retain(|_, paid_off| *paid_off > now);
        }
        rate.take(self.0.entry(who.into()).or_insert(now), now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_followed_by_one_for_each_gap() {
        let (rate, start, mut ledger) =
            (Rate { gap: Duration::from_secs(10), burst: 3 }, Instant::now(), Ledger::default());
        let taken = |second: &u64| ledger.take("a", rate, start + Duration::from_secs(*second)).is_ok();
        assert_eq!(
            [0, 0, 0, 1, 9, 10, 11, 20, 500, 500, 500, 500].into_iter().filter(taken).collect::<Vec<_>>(),
            [0, 0, 0, 10, 20, 500, 500, 500]
        );
    }
}
