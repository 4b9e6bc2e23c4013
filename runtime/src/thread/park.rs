//! Parking, sleeping, interrupts, and the status that `Thread.getState` reads.

use super::activity::if_watched;
use super::{Thread, futex};
use crate::arch;
use crate::object::{JResult, known, layout};
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

const NO_PERMIT: u32 = 0;
const PERMIT: u32 = 1;
const PARKED: u32 = 2;

/// The values of `threadStatus`, which are made of JVMTI's thread state bits.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(i32)]
pub enum Status {
    New = 0,
    Terminated = 0x2,
    Runnable = 0x5,
    Sleeping = 0xE1,
    Waiting = 0x191,
    TimedWaiting = 0x1A1,
    Parked = 0x291,
    TimedParked = 0x2A1,
    Blocked = 0x401,
}

impl Thread {
    pub fn set_status(&self, status: Status) {
        self.activity.note(status);
        if_watched(|needs| (needs.changing_status)(self, status));
        let object = self.object.get();
        if object.is_null() {
            return;
        }
        match known::THREAD_HOLDER.bound().map(|offset| object.get(offset)) {
            None => object.set(&known::THREAD_STATUS, status as i32),
            Some(holder) if !holder.is_null() => holder.set(&known::HOLDER_STATUS, status as i32),
            Some(_) => {}
        }
    }

    /// None for one of the VM's own threads.
    pub(crate) fn status(&self) -> Option<Status> {
        use Status::*;
        let object = Some(self.object.get()).filter(|object| !object.is_null())?;
        let bits = match known::THREAD_HOLDER.bound().map(|offset| object.get(offset)) {
            None => object.get(&known::THREAD_STATUS),
            Some(holder) => Some(holder).filter(|holder| !holder.is_null())?.get(&known::HOLDER_STATUS),
        };
        let all = [New, Terminated, Runnable, Sleeping, Waiting, TimedWaiting, Parked, TimedParked, Blocked];
        all.into_iter().find(|&status| status as i32 == bits)
    }

    pub fn is_interrupted(&self) -> bool {
        let object = self.object.get();
        !object.is_null() && arch::volatile_load(|| object.get(&known::THREAD_INTERRUPTED)) != 0
    }

    /// Clears the interrupt status, and says whether it was set.
    pub fn take_interrupt(&self) -> bool {
        let interrupted = self.is_interrupted();
        if interrupted {
            self.object.get().set(&known::THREAD_INTERRUPTED, 0u8);
        }
        interrupted
    }

    /// Wakes this thread from `wait`, `sleep` or `park`. Java code has already set its interrupt status.
    pub fn interrupt(&self) {
        self.wake();
        self.unpark();
    }

    /// Makes [`Thread::sleep_until`] ask again.
    pub fn wake(&self) {
        self.event.fetch_add(layout::STATE_MASK + 1, SeqCst);
        futex::wake_one(&self.event);
    }

    /// Blocks until the time is up or `done`, which is asked again after each event.
    pub fn sleep_until(&self, timeout: Option<Duration>, done: impl Fn() -> bool) {
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        loop {
            let event = self.event.load(SeqCst);
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if done() || left == Some(Duration::ZERO) {
                return;
            }
            self.blocking(|| futex::wait(&self.event, event, left));
        }
    }

    /// `Thread.sleep`.
    pub fn sleep(&self, time: Duration) -> JResult<()> {
        if time.is_zero() {
            self.blocking(std::thread::yield_now);
        } else {
            self.set_status(Status::Sleeping);
            self.sleep_until(Some(time), || self.is_interrupted());
            self.set_status(Status::Runnable);
        }
        if self.take_interrupt() {
            return Err(self.throw("java/lang/InterruptedException", "sleep interrupted"));
        }
        Ok(())
    }

    /// `Unsafe.park`: `time` is milliseconds since the epoch if `absolute`, else nanoseconds, zero for no limit.
    pub fn park(&self, absolute: bool, time: i64) {
        if self.permit.swap(NO_PERMIT, SeqCst) == PERMIT || self.is_interrupted() || time < 0 {
            return;
        }
        if self.permit.compare_exchange(NO_PERMIT, PARKED, SeqCst, SeqCst).is_ok() {
            self.set_status(if absolute || time > 0 { Status::TimedParked } else { Status::Parked });
            self.blocking(|| match absolute {
                true => futex::wait_until(&self.permit, PARKED, Duration::from_millis(time as u64)),
                false => futex::wait(&self.permit, PARKED, (time > 0).then(|| Duration::from_nanos(time as u64))),
            });
            self.set_status(Status::Runnable);
        }
        self.permit.swap(NO_PERMIT, SeqCst);
    }

    pub fn unpark(&self) {
        if_watched(|needs| (needs.waking)(self));
        if self.permit.swap(PERMIT, SeqCst) == PARKED {
            futex::wake_one(&self.permit);
        }
    }
}
