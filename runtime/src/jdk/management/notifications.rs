//! Telling the memory beans' listeners of collections, and of pools that have passed a threshold.
//!
//! One thread does it, which starts when a program first asks. It hears of each collection, with every pool's use
//! before and after. Only a collection lowers a pool's use, so it misses no crossing; to be prompt about a pool that
//! is only growing, it also looks at every [`PERIOD`] while a threshold is set.

use super::memory::{self, Manager};
use crate::class;
use crate::heap::{self, Pool, Record, Usage};
use crate::jdk::{machine, threads};
use crate::jni::Natives;
use crate::log;
use crate::object::{Handle, JResult, Value};
use crate::thread::{Global, Thread};
use parking_lot::Mutex;
use std::time::Duration;

const PERIOD: Duration = Duration::from_millis(20);

pub const NATIVES: &[Natives] = &[
    Natives {
        class: "sun/management/MemoryPoolImpl",
        methods: &[
            ("setPoolUsageSensor", "", |t, args| add_sensor(t, args, Moment::Always)),
            ("setPoolCollectionSensor", "", |t, args| add_sensor(t, args, Moment::AfterCollection)),
            ("setUsageThreshold0", "", |t, args| set_threshold(t, args, Moment::Always)),
            ("setCollectionThreshold0", "", |t, args| set_threshold(t, args, Moment::AfterCollection)),
        ],
    },
    Natives {
        class: "com/sun/management/internal/GarbageCollectorExtImpl",
        methods: &[("setNotificationEnabled", "", set_listening)],
    },
];

/// When a sensor compares its pool's use with its threshold.
#[derive(Clone, Copy, PartialEq)]
enum Moment {
    /// It goes off once for each crossing.
    Always,
    /// It goes off after each collection that leaves too much.
    AfterCollection,
}

struct Sensor {
    object: Global,
    pool: Pool,
    moment: Moment,
    /// Zero for none.
    threshold: usize,
    /// The uptime at which the threshold was set. It does not apply to earlier collections.
    since: Duration,
    is_on: bool,
}

/// A collector's bean that has listeners.
struct Audience {
    bean: Global,
    manager: &'static Manager,
    since: Duration,
}

/// Neither lock is held across a safepoint.
static SENSORS: Mutex<Vec<Sensor>> = Mutex::new(Vec::new());
static AUDIENCES: Mutex<Vec<Audience>> = Mutex::new(Vec::new());

fn add_sensor(t: &'static Thread, args: &[Value], moment: Moment) -> JResult<Value> {
    let (pool, object) = (memory::pool_of(t, args)?, Global::new(args[1].handle()));
    SENSORS.lock().push(Sensor { object, pool, moment, threshold: 0, since: Duration::ZERO, is_on: false });
    Ok(Value::Void)
}

fn set_threshold(t: &'static Thread, args: &[Value], moment: Moment) -> JResult<Value> {
    let pool = memory::pool_of(t, args)?;
    for sensor in SENSORS.lock().iter_mut().filter(|sensor| (sensor.pool, sensor.moment) == (pool, moment)) {
        (sensor.threshold, sensor.since) = (args[2].long() as usize, log::uptime());
    }
    rouse(t)
}

fn set_listening(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let (bean, manager) = (args[1].handle(), memory::manager_of(t, args[1].handle())?);
    let audience = args[2].boolean().then(|| Audience { bean: Global::new(bean), manager, since: log::uptime() });
    let mut audiences = AUDIENCES.lock();
    audiences.retain(|other| other.manager.name != manager.name);
    audiences.extend(audience);
    drop(audiences);
    rouse(t)
}

/// Starts the thread, or has it look again at what is wanted.
fn rouse(t: &'static Thread) -> JResult<Value> {
    static IS_STARTED: Mutex<bool> = Mutex::new(false);
    heap::rouse_follower();
    let mut is_started = IS_STARTED.lock();
    let started = if *is_started { Ok(()) } else { threads::start_service("Notification Thread", serve) };
    *is_started = started.is_ok();
    drop(is_started);
    started.map(Value::from).map_err(|error| t.throw("java/lang/OutOfMemoryError", error))
}

fn serve(t: &'static Thread) {
    loop {
        let watches = SENSORS.lock().iter().any(|sensor| sensor.moment == Moment::Always && sensor.threshold > 0);
        for collection in t.blocking(|| heap::follow_collections(watches.then_some(PERIOD))) {
            let (before, after) = (&collection.before, &collection.after);
            check_sensors(t, Moment::Always, collection.start, |pool| Some(pool.usage(before)));
            check_sensors(t, Moment::Always, collection.end, |pool| Some(pool.usage(after)));
            let manager = Manager::of_collector(collection.collector);
            let if_collected = |pool: Pool| manager.pools.contains(&pool).then(|| pool.usage(after));
            check_sensors(t, Moment::AfterCollection, collection.end, if_collected);
            regardless(t, || announce(t, manager, &collection));
        }
        let (time, now) = (log::uptime(), heap::statistics());
        // The next round has the collections since, and must see them first.
        if !heap::has_unfollowed_collections() {
            check_sensors(t, Moment::Always, time, |pool| Some(pool.usage(&now)));
        }
    }
}

/// A listener that fails loses that one notification. A full heap is just when the others are wanted.
fn regardless(t: &'static Thread, notify: impl FnOnce() -> JResult<()>) {
    if heap::with_spare_room(|| t.scope(notify)).is_err() {
        t.take_pending();
    }
}

/// `usage_of` says how things stood at the uptime `time`.
fn check_sensors(t: &'static Thread, moment: Moment, time: Duration, usage_of: impl Fn(Pool) -> Option<Usage>) {
    let count = SENSORS.lock().len();
    for index in 0..count {
        regardless(t, || {
            let mut sensors = SENSORS.lock();
            let sensor = &mut sensors[index];
            let Some(usage) = usage_of(sensor.pool).filter(|_| sensor.moment == moment && sensor.since <= time) else {
                return Ok(());
            };
            let is_on = (1..=usage.used).contains(&sensor.threshold);
            let was_on = std::mem::replace(&mut sensor.is_on, is_on);
            let (object, pool) = (t.handle(sensor.object.handle().obj()).into(), sensor.pool);
            drop(sensors);
            if is_on && (!was_on || moment == Moment::AfterCollection) {
                let args = [object, Value::Int(1), memory::pool_usage(t, pool, usage)?];
                class::call_virtual(t, "trigger", "(ILjava/lang/management/MemoryUsage;)V", &args)?;
            } else if was_on && !is_on {
                class::call_virtual(t, "clear", "()V", &[object])?;
            }
            Ok(())
        });
    }
}

fn announce(t: &'static Thread, manager: &Manager, collection: &Record) -> JResult<()> {
    let wants_it = |audience: &&Audience| audience.manager.name == manager.name && audience.since <= collection.end;
    let bean: Option<Handle> = AUDIENCES.lock().iter().find(wants_it).map(|it| t.handle(it.bean.handle().obj()));
    let Some(bean) = bean.map(Value::Ref) else { return Ok(()) };
    let builder = class::call_virtual(t, "getGcInfoBuilder", "()Lcom/sun/management/internal/GcInfoBuilder;", &[bean])?;
    let action = ["end of minor GC", "end of major GC", "end of GC cycle"][collection.collector as usize];
    let ended = machine::since_epoch().saturating_sub(log::uptime().saturating_sub(collection.end));
    let args = [
        bean,
        Value::Long(ended.as_millis() as i64),
        t.new_string(manager.name)?.into(),
        t.new_string(action)?.into(),
        t.new_string(collection.cause)?.into(),
        memory::collection_info(t, builder, collection)?,
    ];
    let descriptor = "(JLjava/lang/String;Ljava/lang/String;Ljava/lang/String;Lcom/sun/management/GcInfo;)V";
    class::call_virtual(t, "createGCNotification", descriptor, &args).map(drop)
}
