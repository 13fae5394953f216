//! Which histories are run. A seed decides all of a history, so one that fails can be run again alone.

use std::ops::Range;
use std::panic::catch_unwind;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use super::run;

/// Each has failed on a fault of the operator's. A change to what people do gives a seed another history, so a
/// fault that a real server can show also needs a test there.
const SEEDS_THAT_ONCE_FAILED: [u64; 49] = [
    10, 17, 30, 127, 188, 212, 215, 286, 356, 362, 536, 661, 746, 752, 997, 1147, 1190, 1209, 1324, 1818,
    3571, 4151, 5653, 6176, 7599, 7857, 8531, 8748, 8769, 13562, 13756, 15683, 17760, 22442, 24426, 26835,
    27142, 43041, 43846, 51122, 56846, 61756, 61897, 63289, 498813270, 917888853, 1415012740, 2558506936,
    3874316850,
];

const DEFAULT_SEEDS: &str = "0..30";
/// A search stops once this many seeds have failed.
const MAX_FAILURES: usize = 5;

#[test]
fn the_seeds_that_once_failed_pass() {
    search(SEEDS_THAT_ONCE_FAILED.into_iter(), Duration::MAX);
}

/// `NSCONFIG_MODEL_SEEDS` is a range such as `0..5000` or `7..`, and `NSCONFIG_MODEL_SECONDS` limits the time.
#[test]
fn every_history_is_safe_and_comes_to_rest() {
    let seeds = parse_range(&std::env::var("NSCONFIG_MODEL_SEEDS").unwrap_or(DEFAULT_SEEDS.into()));
    let seconds = std::env::var("NSCONFIG_MODEL_SECONDS").ok();
    let time_limit = seconds.map_or(Duration::MAX, |seconds| Duration::from_secs(seconds.parse().unwrap()));
    let (first, began) = (seeds.start, Instant::now());

    let count = search(seeds, time_limit);

    println!("{count} seeds from {first} on ran in {:.0?}", began.elapsed());
}

/// Runs the seeds on every core, and returns how many the time was enough for. It panics if any has failed.
fn search(seeds: impl Iterator<Item = u64> + Send, time_limit: Duration) -> usize {
    let began = Instant::now();
    let search = Mutex::new(Search { seeds, taken: 0, failures: Vec::new(), began, time_limit });
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().unwrap().get() {
            scope.spawn(|| take_part_in(&search));
        }
    });
    let Search { taken, mut failures, .. } = search.into_inner().unwrap();
    failures.sort();
    assert_eq!(failures, [0; 0], "these seeds have failed, of {taken}");
    taken
}

struct Search<Seeds> {
    /// The seeds that no thread has taken yet.
    seeds: Seeds,
    taken: usize,
    failures: Vec<u64>,
    began: Instant,
    time_limit: Duration,
}

impl<Seeds: Iterator<Item = u64>> Search<Seeds> {
    fn next_seed(&mut self) -> Option<u64> {
        if self.failures.len() >= MAX_FAILURES || self.began.elapsed() >= self.time_limit {
            return None;
        }
        self.seeds.next().inspect(|_| self.taken += 1)
    }
}

fn take_part_in(search: &Mutex<Search<impl Iterator<Item = u64>>>) {
    loop {
        let Some(seed) = search.lock().unwrap().next_seed() else { return };
        if !passes(seed) {
            println!("the seed {seed} has failed");
            search.lock().unwrap().failures.push(seed);
        }
    }
}

fn passes(seed: u64) -> bool {
    catch_unwind(|| run(seed)).is_ok()
}

fn parse_range(text: &str) -> Range<u64> {
    let (first, end) = text.split_once("..").expect("a range such as 0..5000");
    let end = if end.is_empty() { u64::MAX } else { end.parse().unwrap() };
    first.parse().unwrap()..end
}
