//! Work stealing: each worker drains its own queue of consecutive tasks from the front, then steals
//! from the back of the other queues.
//!
//! Interleaving adjacent tasks among workers would cause false sharing, and several workers would
//! zero the same new huge page.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::vec::IntoIter;

use crate::Result;
use crate::runtime::memory;

pub struct WorkQueues<T> {
    queues: Vec<Mutex<IntoIter<T>>>,
    next_worker: AtomicUsize,
}

impl<T> WorkQueues<T> {
    pub fn new(mut tasks: impl Iterator<Item = T>, worker_count: usize) -> Result<Self> {
        let mut pending = memory::with_capacity(tasks.size_hint().0)?;
        tasks.try_for_each(|task| memory::push(&mut pending, task))?;
        let (queue_count, mut pending) = (worker_count.min(pending.len()), pending.into_iter());
        let take_queue = |remaining_queues: usize| {
            let len = pending.len().div_ceil(remaining_queues);
            memory::collect(pending.by_ref().take(len)).map(|queue| Mutex::new(queue.into_iter()))
        };
        Ok(Self {
            queues: (1..=queue_count).rev().map(take_queue).collect::<Result<_>>()?,
            next_worker: AtomicUsize::new(0),
        })
    }

    /// Returns the number of queues, each of which is initially non-empty.
    pub fn len(&self) -> usize {
        self.queues.len()
    }

    /// Claims the next queue. The iterator yields its tasks, followed by stolen ones.
    pub fn claim(&self) -> impl Iterator<Item = T> {
        let worker = self.next_worker.fetch_add(1, Relaxed);
        (0..self.len()).flat_map(move |offset| {
            let queue = &self.queues[(worker + offset) % self.len()];
            std::iter::from_fn(move || {
                let mut queue = queue.lock().unwrap_or_else(PoisonError::into_inner);
                if offset == 0 { queue.next() } else { queue.next_back() }
            })
        })
    }
}
