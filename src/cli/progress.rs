//! Work spread over all cores, with a progress bar if it takes long.

use std::sync::Once;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use rayon::prelude::*;

use crate::server::STACK;

/// A run that ends sooner shows no bar.
const PATIENCE: Duration = Duration::from_millis(500);

/// Maps `items` in parallel and keeps their order. `noun` names them on the bar.
pub fn map<'a, T: Sync, R: Send>(noun: &str, items: &'a [T], work: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    if items.len() < 2 {
        return items.iter().map(work).collect();
    }
    if rayon::current_thread_index().is_some() {
        // The run that this one is a part of has the bar.
        return items.par_iter().map(&work).collect();
    }
    // This fails only if the pool is there already.
    let _ = rayon::ThreadPoolBuilder::new().stack_size(STACK).build_global();

    let bar = ProgressBar::with_draw_target(Some(items.len() as u64), ProgressDrawTarget::hidden());
    let (start, shown) = (Instant::now(), Once::new());
    let results = items.par_iter().map(|item| {
        let result = work(item);
        if start.elapsed() > PATIENCE {
            shown.call_once(|| show(&bar, noun));
        }
        bar.inc(1);
        result
    });
    let results = results.collect();
    bar.finish_and_clear();
    results
}

/// indicatif draws nothing unless standard error is a terminal.
fn show(bar: &ProgressBar, noun: &str) {
    if let Ok(style) = ProgressStyle::with_template("{bar:40} {pos}/{len} {msg}, {eta} left") {
        bar.set_style(style);
    }
    bar.set_message(noun.to_owned());
    bar.set_draw_target(ProgressDrawTarget::stderr());
}
