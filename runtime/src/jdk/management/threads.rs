//! The thread bean: processor time, allocation, stack traces and deadlocks.

use crate::class;
use crate::jdk::thread_dump::{self, DumpedThread};
use crate::jdk::{machine, new_object_array, stack_trace, threads};
use crate::jni::Natives;
use crate::object::{Class, Handle, JResult, Kind, Value, known};
use crate::thread::{self, Thread, activity};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

const THREAD_INFO: &str = "java/lang/management/ThreadInfo";
/// The bits that its constructor takes beside the status.
const SUSPENDED: i32 = 0x10_0000;
const IN_NATIVE: i32 = 0x40_0000;

/// Both are measured all the time; the bean's switches decide only whether it will tell.
static CPU_TIME_ENABLED: AtomicBool = AtomicBool::new(true);
static ALLOCATION_ENABLED: AtomicBool = AtomicBool::new(true);

pub const NATIVES: &[Natives] = &[
    Natives {
        class: "sun/management/VMManagementImpl",
        methods: &[
            ("isThreadCpuTimeEnabled", "", |_, _| Ok(CPU_TIME_ENABLED.load(Relaxed).into())),
            ("isThreadAllocatedMemoryEnabled", "", |_, _| Ok(ALLOCATION_ENABLED.load(Relaxed).into())),
            ("isThreadContentionMonitoringEnabled", "", |_, _| Ok(activity::IS_TIMED.load(Relaxed).into())),
        ],
    },
    Natives {
        class: "sun/management/ThreadImpl",
        methods: &[
            ("getThreads", "", |t, _| Ok(new_object_array(t, known::THREAD.name, &threads::all(t))?.into())),
            ("setThreadCpuTimeEnabled0", "", |_, args| switch(&CPU_TIME_ENABLED, args)),
            ("setThreadAllocatedMemoryEnabled0", "", |_, args| switch(&ALLOCATION_ENABLED, args)),
            ("setThreadContentionMonitoringEnabled0", "", |_, args| switch(&activity::IS_TIMED, args)),
            ("resetContentionTimes0", "", reset_contention_times),
            ("getThreadTotalCpuTime0", "", |t, args| Ok(measure(t, args[0].long(), Figure::TotalTime).into())),
            ("getThreadTotalCpuTime1", "", |t, args| measure_each(t, args, Figure::TotalTime)),
            ("getThreadUserCpuTime0", "", |t, args| Ok(measure(t, args[0].long(), Figure::UserTime).into())),
            ("getThreadUserCpuTime1", "", |t, args| measure_each(t, args, Figure::UserTime)),
            ("getThreadAllocatedMemory0", "", |t, args| Ok(measure(t, args[0].long(), Figure::Allocated).into())),
            ("getThreadAllocatedMemory1", "", |t, args| measure_each(t, args, Figure::Allocated)),
            ("getTotalThreadAllocatedMemory", "", |t, _| Ok(Value::Long(activity::allocated_by_all(t) as i64))),
            ("resetPeakThreadCount0", "", |_, _| {
                threads::reset_peak();
                Ok(Value::Void)
            }),
            ("findMonitorDeadlockedThreads0", "", |t, _| find_deadlocked(t, false)),
            ("findDeadlockedThreads0", "", |t, _| find_deadlocked(t, true)),
            ("getThreadInfo1", "", |t, args| {
                let infos = describe(t, args[0].handle(), args[1].int(), false, &[])?;
                infos.into_iter().enumerate().for_each(|(index, info)| args[2].handle().set_element(index, info));
                Ok(Value::Void)
            }),
            ("dumpThreads0", "", |t, args| {
                let locks = if args[2].boolean() { thread_dump::held_synchronizers(t) } else { Vec::new() };
                let infos = describe(t, args[0].handle(), args[3].int(), args[1].boolean(), &locks)?;
                Ok(new_object_array(t, THREAD_INFO, &infos)?.into())
            }),
        ],
    },
];

fn switch(setting: &AtomicBool, args: &[Value]) -> JResult<Value> {
    setting.store(args[0].boolean(), Relaxed);
    Ok(Value::Void)
}

fn processor_time(thread: &Thread, with_kernel: bool) -> i64 {
    machine::processor_time(thread.activity.os_id.load(Relaxed), with_kernel).map_or(-1, |time| time.as_nanos() as i64)
}

#[derive(Clone, Copy, PartialEq)]
enum Figure {
    TotalTime,
    UserTime,
    /// Only of the current thread, or of one that is stopped.
    Allocated,
}

impl Figure {
    fn of(self, thread: &Thread) -> i64 {
        match self {
            Figure::TotalTime => processor_time(thread, true),
            Figure::UserTime => processor_time(thread, false).min(Figure::TotalTime.of(thread)),
            Figure::Allocated => thread.tlab.allocated() as i64,
        }
    }
}

/// Zero is the current thread's id here, and the figure of a thread that is not alive is -1.
fn measure(t: &'static Thread, id: i64, figure: Figure) -> i64 {
    if id == 0 || id == thread_dump::id_of(t.object.get()) { figure.of(t) } else { measure_all(t, &[id], figure)[0] }
}

fn measure_all(t: &'static Thread, ids: &[i64], figure: Figure) -> Vec<i64> {
    let read = |all: &[&'static Thread]| {
        thread_dump::find_by_id(all, ids).into_iter().map(|other| other.map_or(-1, |other| figure.of(other))).collect()
    };
    if figure == Figure::Allocated { thread::stop_the_world(t, read) } else { thread::with_threads(t, read) }
}

fn measure_each(t: &'static Thread, args: &[Value], figure: Figure) -> JResult<Value> {
    args[1].handle().fill_from(0, &measure_all(t, &args[0].handle().to_vec(), figure));
    Ok(Value::Void)
}

fn reset_contention_times(t: &'static Thread, _: &[Value]) -> JResult<Value> {
    thread::with_threads(t, |all| all.iter().for_each(|other| other.activity.reset_times()));
    Ok(Value::Void)
}

fn find_deadlocked(t: &'static Thread, with_synchronizers: bool) -> JResult<Value> {
    let dump = thread_dump::take(t, |_| true);
    let stuck: Vec<_> =
        thread_dump::deadlocks(&dump, with_synchronizers).iter().flatten().map(|stuck| stuck.thread).collect();
    Ok(if stuck.is_empty() { Handle::NULL } else { new_object_array(t, known::THREAD.name, &stuck)? }.into())
}

/// A `ThreadInfo` or null for each of `ids`, or one for every thread if that is null.
fn describe(t: &'static Thread, ids: Handle, depth: i32, monitors: bool, locks: &[Handle]) -> JResult<Vec<Handle>> {
    let info = |dumped: &DumpedThread| {
        t.scope_returning(|| thread_info(t, dumped, usize::try_from(depth).unwrap_or(usize::MAX), monitors, locks))
    };
    if ids.is_null() {
        return thread_dump::take(t, |_| true).iter().map(info).collect();
    }
    let ids = ids.to_vec();
    let take = if depth == 0 && !monitors { thread_dump::states_by_id } else { thread_dump::take_by_id };
    let dump = take(t, &ids);
    ids.iter().map(|id| dump.get(id).map_or(Ok(Handle::NULL), info)).collect()
}

fn thread_info(
    t: &'static Thread,
    dumped: &DumpedThread,
    depth: usize,
    with_monitors: bool,
    locks: &[Handle],
) -> JResult<Handle> {
    let is_held = |lock: &Handle| thread_dump::synchronizer_owner(lock.obj()) == dumped.thread.obj();
    let locks: Vec<_> = locks.iter().copied().filter(is_held).collect();
    let monitors: Vec<_> = dumped.owned_monitors().filter(|_| with_monitors).collect();
    // -1 stands for a frame that is not in the trace.
    let depths = monitors.iter().map(|monitor| monitor.depth.filter(|&it| it < depth).map_or(-1, |it| it as i32));
    let monitor_depths = t.new_array(Class::primitive_array(Kind::Int), monitors.len() as i32)?;
    monitor_depths.fill_from(0, &depths.collect::<Vec<_>>());
    let monitors: Vec<_> = monitors.iter().map(|monitor| monitor.object).collect();
    let millis = |tally: activity::Tally| Value::Long(tally.time.map_or(-1, |time| time.as_millis() as i64));
    let args = [
        dumped.thread.into(),
        (dumped.status | (i32::from(dumped.is_suspended) * SUSPENDED) | (i32::from(dumped.is_in_native) * IN_NATIVE))
            .into(),
        dumped.blocker.into(),
        dumped.owner.into(),
        Value::Long(dumped.blocked.count as i64),
        millis(dumped.blocked),
        Value::Long(dumped.waited.count as i64),
        millis(dumped.waited),
        stack_trace::elements(t, &dumped.frames[..depth.min(dumped.frames.len())])?.into(),
        new_object_array(t, known::OBJECT.name, &monitors)?.into(),
        monitor_depths.into(),
        new_object_array(t, known::OBJECT.name, &locks)?.into(),
    ];
    let descriptor = "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ[Ljava/lang/StackTraceElement;\
                      [Ljava/lang/Object;[I[Ljava/lang/Object;)V";
    class::construct(t, class::load_boot(t, THREAD_INFO)?, descriptor, &args)
}
