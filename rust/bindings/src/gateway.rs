//! The single entry point from Python to the kernels. It selects the thread pool and SIMD level,
//! releases the GIL, polls for signals, and converts errors to exceptions.

use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, OnceLock, PoisonError};

use botsieve_core::runtime::simd::Level;
use botsieve_core::{Context, Error, Result, WorkerPool};
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::system;

const MAX_THREADS: usize = 1024;
const MAX_IDLE_POOLS: usize = 4;

/// Idle thread pools, each with the id of the process that created it. A call takes a pool for its
/// exclusive use, so concurrent calls never wait for each other. The mutex is locked only with the
/// GIL held, so it is never held across a `fork`.
static IDLE_POOLS: Mutex<Vec<(u32, WorkerPool)>> = Mutex::new(Vec::new());

/// Runs `kernel` with the GIL released. An exception from a signal handler takes precedence over
/// the kernel's result.
pub fn run_kernel<T: Send>(
    py: Python<'_>,
    kernel: impl FnOnce(&Context) -> Result<T> + Send,
) -> PyResult<T> {
    let (level, process_id) = (select_simd_level()?, std::process::id());
    let pool = acquire_pool(process_id, get_thread_count(py)?);
    let signal = OnceLock::new();
    let should_stop = || {
        let signal_error = Python::try_attach(|py| py.check_signals().err()).flatten();
        signal_error.is_some_and(|error| signal.set(error).is_ok())
    };
    let result = py.detach(|| {
        catch_unwind(AssertUnwindSafe(|| kernel(&Context::new(&pool, level, &should_stop))))
    });
    release_pool(process_id, pool);
    match (signal.into_inner(), result) {
        (Some(signal_error), _) => Err(signal_error),
        (None, Ok(result)) => result.map_err(to_exception),
        (None, Err(_)) => Err(PyRuntimeError::new_err("a botsieve kernel panicked; this is a bug")),
    }
}

pyo3::import_exception!(botsieve._support.errors, InputError);

fn to_exception(error: Error) -> PyErr {
    match error {
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        Error::OutOfMemory { .. } => PyMemoryError::new_err(error.to_string()),
        Error::Invalid(message) => PyValueError::new_err(message),
    }
}

fn acquire_pool(process_id: u32, thread_count: usize) -> WorkerPool {
    let mut idle = IDLE_POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    // A forked child inherits its parent's pools but not their threads. Leak them, because dropping
    // one could deadlock.
    idle.extract_if(.., |(owner, _)| *owner != process_id).for_each(std::mem::forget);
    match idle.iter().rposition(|(_, pool)| pool.thread_count() == thread_count) {
        Some(index) => idle.remove(index).1,
        None => WorkerPool::new(thread_count),
    }
}

fn release_pool(process_id: u32, pool: WorkerPool) {
    let mut idle = IDLE_POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    if idle.len() == MAX_IDLE_POOLS {
        idle.remove(0);
    }
    idle.push((process_id, pool));
}

/// Returns the context variable that `botsieve.threads` sets. A value of 0 selects the default.
pub fn get_thread_limit(py: Python<'_>) -> PyResult<&Bound<'_, PyAny>> {
    static LIMIT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let create = || py.import("contextvars")?.call_method1("ContextVar", ("botsieve.threads",));
    Ok(LIMIT.get_or_try_init(py, || create().map(Bound::unbind))?.bind(py))
}

/// Returns the number of threads that a kernel call would use in the current context.
#[pyfunction]
pub fn get_thread_count(py: Python<'_>) -> PyResult<usize> {
    let limit = get_thread_limit(py)?.call_method1(intern!(py, "get"), (0,))?.extract()?;
    let from_environment = || std::env::var("RAYON_NUM_THREADS").ok()?.trim().parse().ok();
    let requested = NonZero::new(limit).or_else(from_environment);
    Ok(requested.map_or_else(system::count_usable_cpus, NonZero::get).min(MAX_THREADS))
}

/// Returns the level named by `BOTSIEVE_CPU`, or else the fastest that the CPU supports.
fn select_simd_level() -> PyResult<Level> {
    let requested = std::env::var("BOTSIEVE_CPU").unwrap_or_default();
    Level::available()
        .filter(|level| requested.is_empty() || level.name() == requested)
        .last()
        .ok_or_else(|| {
            let levels = list_cpu_levels().join(", ");
            InputError::new_err(format!(
                "BOTSIEVE_CPU is {requested:?}; this CPU supports: {levels}"
            ))
        })
}

#[pyfunction]
pub fn list_cpu_levels() -> Vec<&'static str> {
    Level::available().map(Level::name).collect()
}

/// Raises `MemoryError` if `bytes` exceeds the available memory. Python calls this before it
/// allocates a large array.
#[pyfunction]
pub fn ensure_memory(bytes: u128) -> PyResult<()> {
    botsieve_core::runtime::memory::ensure_available(bytes).map_err(to_exception)
}
