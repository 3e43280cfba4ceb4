//! Work spread over all cores, with a progress bar if it takes long.

use std::sync::Once;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use rayon::prelude::*;

use crate::server::STACK;

/// A run that ends sooner shows no bar.
const PATIENCE: Duration = Duration::from_millis(500);

const SMALLEST_BATCH: usize = 64;

/// Maps `items` in parallel and keeps their order. `noun` names them on the bar.
pub fn map<'a, T: Sync, R: Send>(noun: &str, items: &'a [T], work: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    if rayon::current_thread_index().is_some() {
        // The run that this one is a part of has the bar.
        return items.par_iter().map(&work).collect();
    }
    Progress::new(noun, items.len()).map(items, &work)
}

/// As [`map`], but hands the results to `take` a batch at a time, so that only one batch is in memory. `take` may print.
pub fn in_batches<T: Sync, R: Send, E>(
    noun: &str,
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
    mut take: impl FnMut(Vec<R>) -> Result<(), E>,
) -> Result<(), E> {
    let progress = Progress::new(noun, items.len());
    // Cores idle at the end of a batch, so each has several items in one.
    items.chunks(SMALLEST_BATCH.max(4 * rayon::current_num_threads())).try_for_each(|batch| {
        let results = progress.map(batch, &work);
        progress.bar.suspend(|| take(results))
    })
}

struct Progress<'n> {
    noun: &'n str,
    bar: ProgressBar,
    start: Instant,
    shown: Once,
}

impl<'n> Progress<'n> {
    fn new(noun: &'n str, items: usize) -> Self {
        // This fails only if the pool is there already.
        let _ = rayon::ThreadPoolBuilder::new().stack_size(STACK).build_global();
        let bar = ProgressBar::with_draw_target(Some(items as u64), ProgressDrawTarget::hidden());
        Self {
            noun,
            bar: bar.with_finish(ProgressFinish::AndClear),
            start: Instant::now(),
            shown: Once::new(),
        }
    }

    fn map<'a, T: Sync, R: Send>(&self, items: &'a [T], work: &(impl Fn(&'a T) -> R + Sync)) -> Vec<R> {
        if items.len() < 2 {
            return items.iter().map(work).collect();
        }
        let results = items.par_iter().with_max_len(1).map(|item| {
            let result = work(item);
            if self.start.elapsed() > PATIENCE {
                self.shown.call_once(|| show(&self.bar, self.noun));
            }
            self.bar.inc(1);
            result
        });
        results.collect()
    }
}

/// indicatif draws nothing unless standard error is a terminal.
fn show(bar: &ProgressBar, noun: &str) {
    if let Ok(style) = ProgressStyle::with_template("{bar:40} {pos}/{len} {msg}, {eta} left") {
        bar.set_style(style);
    }
    bar.set_message(noun.to_owned());
    bar.set_draw_target(ProgressDrawTarget::stderr());
}
