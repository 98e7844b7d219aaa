//! The execution context of a kernel: its thread pool, SIMD level and cancellation callback.
//!
//! The calling thread is one of the workers, so a single-task job never switches threads. It polls
//! for cancellation between tasks.
//!
//! Kernels split their work into tasks based only on the input, and combine the results with
//! order-independent operations, so results do not depend on the thread count.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use bytemuck::Zeroable;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::runtime::memory;
use crate::runtime::simd::Level;
use crate::runtime::work_queues::WorkQueues;
use crate::{Error, Result};

/// Items per task for a pass that does only a few operations per item.
pub const LIGHT_TASK_SIZE: usize = 1 << 16;
/// Minimum time between two calls to `should_stop`.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How long the calling thread spins on the background threads before it blocks.
const SPIN_DURATION: Duration = Duration::from_micros(300);

thread_local! {
    static IS_BACKGROUND_THREAD: Cell<bool> = const { Cell::new(false) };
}

/// A thread pool whose background threads start on first use. It serves one call at a time.
pub struct WorkerPool {
    thread_count: usize,
    background_pool: OnceLock<Option<ThreadPool>>,
}

impl WorkerPool {
    /// Creates a pool of `thread_count` threads, including the calling thread.
    pub fn new(thread_count: usize) -> Self {
        Self { thread_count: thread_count.max(1), background_pool: OnceLock::new() }
    }

    pub fn thread_count(&self) -> usize {
        self.thread_count
    }

    /// Returns `None` if `thread_count` is 1 or the threads could not be spawned. The calling
    /// thread then runs all tasks.
    fn background_pool(&self) -> Option<&ThreadPool> {
        let build_pool = || {
            ThreadPoolBuilder::new()
                .num_threads(self.thread_count - 1)
                .thread_name(|index| format!("botsieve-{index}"))
                .start_handler(|_| IS_BACKGROUND_THREAD.set(true))
                .build()
                .ok()
        };
        self.background_pool
            .get_or_init(|| (self.thread_count > 1).then(build_pool).flatten())
            .as_ref()
    }
}

/// The state shared by all tasks of one kernel call.
pub struct Context<'a> {
    pub simd_level: Level,
    pool: &'a WorkerPool,
    should_stop: &'a (dyn Fn() -> bool + Sync),
    stopped: AtomicBool,
    last_poll: Mutex<Instant>,
}

impl<'a> Context<'a> {
    /// Creates a context. `should_stop` is polled periodically, on the calling thread only.
    pub fn new(
        pool: &'a WorkerPool,
        simd_level: Level,
        should_stop: &'a (dyn Fn() -> bool + Sync),
    ) -> Self {
        let last_poll = Mutex::new(Instant::now());
        Self { simd_level, pool, should_stop, stopped: AtomicBool::new(false), last_poll }
    }

    pub fn thread_count(&self) -> usize {
        self.pool.thread_count
    }

    /// Returns [`Error::Interrupted`] once the call is cancelled. Every long-running loop must call
    /// this.
    pub fn check_interrupt(&self) -> Result<()> {
        if !IS_BACKGROUND_THREAD.get() && !self.stopped.load(Relaxed) {
            let mut last_poll = self.last_poll.lock().unwrap_or_else(PoisonError::into_inner);
            if last_poll.elapsed() >= POLL_INTERVAL {
                self.stopped.fetch_or((self.should_stop)(), Relaxed);
                *last_poll = Instant::now();
            }
        }
        if self.stopped.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Calls [`Self::check_interrupt`] once in every 4096 values of the loop counter `step`.
    #[inline(always)]
    pub fn check_interrupt_periodically(&self, step: usize) -> Result<()> {
        if step % 4096 == 4095 { self.check_interrupt() } else { Ok(()) }
    }

    /// Runs `work` on every task in parallel, stopping at the first error.
    pub fn for_each<T: Send>(
        &self,
        tasks: impl Iterator<Item = T>,
        work: impl Fn(T) -> Result<()> + Sync,
    ) -> Result<()> {
        self.fold(tasks, || Ok(()), |(), task| work(task)).map(drop)
    }

    /// Runs `work` on every task in parallel, with one state per worker created by `init`. Returns
    /// the states in unspecified order.
    pub fn fold<T: Send, State: Send>(
        &self,
        tasks: impl Iterator<Item = T>,
        init: impl Fn() -> Result<State> + Sync,
        work: impl Fn(&mut State, T) -> Result<()> + Sync,
    ) -> Result<Vec<State>> {
        let queues = WorkQueues::new(tasks, self.thread_count())?;
        let run_worker = || {
            let mut state = None;
            for task in queues.claim() {
                self.check_interrupt()?;
                let state = match &mut state {
                    Some(state) => state,
                    empty => empty.insert(init()?),
                };
                work(state, task)?;
            }
            Ok(state)
        };
        let results = Mutex::new(Vec::new());
        self.run_on_threads(queues.len(), &|| {
            let result = run_worker().inspect_err(|_| self.stopped.store(true, Relaxed));
            results.lock().unwrap_or_else(PoisonError::into_inner).extend(result.transpose());
        });
        let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
        // A failing worker interrupts the others, so its error takes precedence over theirs.
        results.sort_by_key(|result| matches!(result, Err(Error::Interrupted)));
        let states = results.into_iter().collect::<Result<_>>()?;
        self.check_interrupt().map(|()| states)
    }

    fn run_on_threads(&self, thread_count: usize, job: &(dyn Fn() + Sync)) {
        let Some(background_pool) =
            (thread_count > 1).then(|| self.pool.background_pool()).flatten()
        else {
            return job();
        };
        background_pool.in_place_scope(|scope| {
            let (sender, receiver) = mpsc::channel::<()>();
            for sender in std::iter::repeat_n(sender, thread_count - 1) {
                scope.spawn(move |_| {
                    job();
                    drop(sender);
                });
            }
            job();
            // The background threads typically finish within microseconds, so spin before blocking.
            let wait_start = Instant::now();
            while receiver.try_recv() == Err(mpsc::TryRecvError::Empty) {
                if wait_start.elapsed() < SPIN_DURATION {
                    thread::yield_now();
                } else if receiver.recv_timeout(POLL_INTERVAL).is_err() {
                    // This sets `stopped`, which the workers observe and `fold` reports.
                    self.check_interrupt().ok();
                }
            }
        });
    }
}

/// Splits `0..len` into consecutive ranges of `chunk_size`; the last may be shorter. Requires
/// `chunk_size >= 1`.
pub fn split_range(
    len: usize,
    chunk_size: usize,
) -> impl ExactSizeIterator<Item = Range<usize>> + Clone {
    (0..len.div_ceil(chunk_size))
        .map(move |chunk| chunk * chunk_size..len.min((chunk + 1) * chunk_size))
}

/// Returns `[compute(0), .., compute(len - 1)]`, evaluated in parallel.
pub fn tabulate<T: Zeroable + Send>(
    ctx: &Context,
    len: usize,
    compute: impl Fn(usize) -> T + Sync,
) -> Result<Vec<T>> {
    let mut values = memory::zeroed(len)?;
    ctx.for_each(
        split_range(len, LIGHT_TASK_SIZE).zip(values.chunks_mut(LIGHT_TASK_SIZE)),
        |(range, out)| {
            out.iter_mut().zip(range).for_each(|(out, index)| *out = compute(index));
            Ok(())
        },
    )?;
    Ok(values)
}
