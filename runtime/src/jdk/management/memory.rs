//! The memory, memory pool and collector beans, under the names of HotSpot's serial collector and of CMS.

use super::construct;
use crate::class;
use crate::heap::{self, Collector, Pool, Record, Statistics, Totals, Usage};
use crate::jdk::values::{NULL, array_from};
use crate::jdk::{field_named, new_object_array};
use crate::jni::{Natives, non_null};
use crate::log::{self, Tags};
use crate::object::{Handle, JResult, Kind, Value, known, string_text};
use crate::thread::Thread;
use std::path::Path;

const MEMORY: &str = "sun/management/MemoryImpl";
const USAGE: &str = "java/lang/management/MemoryUsage";
const POOL_BEAN: &str = "java/lang/management/MemoryPoolMXBean";
const MANAGER_BEAN: &str = "java/lang/management/MemoryManagerMXBean";

pub const NATIVES: &[Natives] = &[
    Natives {
        class: MEMORY,
        methods: &[
            ("getMemoryPools0", "", create_pools),
            ("getMemoryManagers0", "", create_managers),
            ("getMemoryUsage0", "", |t, args| match args[1].boolean() {
                true => usage_object(t, heap::sizes().initial, heap::statistics().heap, heap::max_memory()),
                false => usage_outside_heap(t),
            }),
            ("setVerboseGC", "", |_, args| {
                log::set_verbose(Tags::GC, args[1].boolean());
                Ok(Value::Void)
            }),
        ],
    },
    Natives {
        class: "sun/management/MemoryPoolImpl",
        methods: &[
            ("getUsage0", "", |t, args| {
                pool_of(t, args).and_then(|pool| pool_usage(t, pool, pool.usage(&heap::statistics())))
            }),
            ("getPeakUsage0", "", |t, args| pool_of(t, args).and_then(|pool| pool_usage(t, pool, pool.peak()))),
            ("resetPeakUsage0", "", |t, args| pool_of(t, args).map(Pool::reset_peak).map(Value::from)),
            ("getCollectionUsage0", "", collection_usage),
            ("getMemoryManagers0", "", |t, args| {
                let pool = pool_of(t, args)?;
                select(t, "getMemoryManagers", MANAGER_BEAN, |index| MANAGERS[index].pools.contains(&pool))
            }),
        ],
    },
    Natives {
        class: "sun/management/MemoryManagerImpl",
        methods: &[("getMemoryPools0", "", |t, args| {
            let manager = manager_of(t, args[0].handle())?;
            select(t, "getMemoryPools", POOL_BEAN, |index| manager.pools.contains(&Pool::ALL[index]))
        })],
    },
    Natives {
        class: "sun/management/GarbageCollectorImpl",
        methods: &[
            ("getCollectionCount", "", |t, args| Ok(Value::Long(current_totals(t, args)?.count as i64))),
            ("getCollectionTime", "", |t, args| Ok(Value::Long(current_totals(t, args)?.time.as_millis() as i64))),
        ],
    },
    Natives {
        class: "com/sun/management/internal/GcInfoBuilder",
        methods: &[
            ("getNumGcExtAttributes", "", |_, _| Ok(Value::Int(1))),
            ("fillGcAttributeInfo", "", describe_attributes),
            ("getLastGcInfo0", "", last_collection_info),
        ],
    },
    Natives { class: "com/sun/management/internal/HotSpotDiagnostic", methods: &[("dumpHeap0", "", dump_heap)] },
];

/// In the order of [`Pool::ALL`].
const POOL_NAMES: [&str; 6] =
    ["Eden Space", "Survivor Space", "Tenured Gen", "Metaspace", "Compressed Class Space", "CodeCache"];

pub(super) struct Manager {
    pub name: &'static str,
    collects: Option<Collector>,
    pub pools: &'static [Pool],
}

static MANAGERS: [Manager; 5] = [
    Manager { name: "Copy", collects: Some(Collector::Young), pools: &[Pool::Eden, Pool::Survivor] },
    Manager {
        name: "MarkSweepCompact",
        collects: Some(Collector::Full),
        pools: &[Pool::Eden, Pool::Survivor, Pool::Old],
    },
    Manager { name: "Metaspace Manager", collects: None, pools: &[Pool::Metaspace, Pool::Classes] },
    Manager { name: "CodeCacheManager", collects: None, pools: &[Pool::Code] },
    // The last, since a heap without cycles leaves it out.
    Manager { name: "ConcurrentMarkSweep", collects: Some(Collector::Concurrent), pools: &[Pool::Old] },
];

impl Manager {
    pub fn of_collector(collector: Collector) -> &'static Manager {
        MANAGERS.iter().find(|it| it.collects == Some(collector)).expect("each collector has a manager")
    }
}

fn index_by_name(t: &'static Thread, bean: Handle, names: &[&str]) -> JResult<usize> {
    let name = string_text(t.field(bean, field_named(t, bean.class(), "name")?));
    names.iter().position(|known| *known == name).ok_or_else(|| t.throw("java/lang/IllegalArgumentException", name))
}

pub(super) fn pool_of(t: &'static Thread, args: &[Value]) -> JResult<Pool> {
    Ok(Pool::ALL[index_by_name(t, args[0].handle(), &POOL_NAMES)?])
}

pub(super) fn manager_of(t: &'static Thread, bean: Handle) -> JResult<&'static Manager> {
    Ok(&MANAGERS[index_by_name(t, bean, &MANAGERS.each_ref().map(|manager| manager.name))?])
}

fn create_pools(t: &'static Thread, _: &[Value]) -> JResult<Value> {
    let threshold = |is_supported: bool| Value::Long(if is_supported { 0 } else { -1 });
    let create = |pool: Pool| {
        let args = [
            t.new_string(POOL_NAMES[pool as usize])?.into(),
            pool.is_in_heap().into(),
            // The young pools fill all the time, and that means nothing.
            threshold(!matches!(pool, Pool::Eden | Pool::Survivor)),
            threshold(pool.is_in_heap()),
        ];
        construct(t, "sun/management/MemoryPoolImpl", "(Ljava/lang/String;ZJJ)V", &args)
    };
    Ok(new_object_array(t, POOL_BEAN, &Pool::ALL.into_iter().map(create).collect::<JResult<Vec<_>>>()?)?.into())
}

fn create_managers(t: &'static Thread, _: &[Value]) -> JResult<Value> {
    // The richer bean is in `jdk.management`, which a program may run without.
    let extended = class::find_boot(t, "com/sun/management/internal/GarbageCollectorExtImpl")?;
    let collector = extended.map_or("sun/management/GarbageCollectorImpl", |class| class.name);
    let create = |manager: &Manager| {
        let class = if manager.collects.is_some() { collector } else { "sun/management/MemoryManagerImpl" };
        construct(t, class, "(Ljava/lang/String;)V", &[t.new_string(manager.name)?.into()])
    };
    let in_use =
        MANAGERS.iter().filter(|it| it.collects != Some(Collector::Concurrent) || heap::has_concurrent_cycles());
    Ok(new_object_array(t, MANAGER_BEAN, &in_use.map(create).collect::<JResult<Vec<_>>>()?)?.into())
}

/// Some of the beans that `MemoryImpl` keeps, by their index.
fn select(t: &'static Thread, getter: &str, bean: &str, wanted: impl Fn(usize) -> bool) -> JResult<Value> {
    let all = class::call_static(t, class::load_boot(t, MEMORY)?, getter, &format!("()[L{bean};"), &[])?.handle();
    let chosen: Vec<_> = (0..all.length()).filter(|&index| wanted(index)).map(|index| t.element(all, index)).collect();
    Ok(new_object_array(t, bean, &chosen)?.into())
}

fn usage_object(t: &'static Thread, initial: usize, usage: Usage, most: usize) -> JResult<Value> {
    // `MemoryUsage` insists on this order, and takes -1, which `usize::MAX` becomes, for no limit.
    let committed = usage.capacity.max(usage.used);
    let args = [initial, usage.used, committed, most.max(committed)].map(|size| Value::Long(size as i64));
    Ok(construct(t, USAGE, "(JJJJ)V", &args)?.into())
}

pub(super) fn pool_usage(t: &'static Thread, pool: Pool, usage: Usage) -> JResult<Value> {
    usage_object(t, pool.initial_size(), usage, pool.max_size().unwrap_or(usize::MAX))
}

/// The sum of the pools outside the heap, as on HotSpot.
fn usage_outside_heap(t: &'static Thread) -> JResult<Value> {
    let (now, pools) = (heap::statistics(), Pool::ALL.into_iter().filter(|pool| !pool.is_in_heap()));
    let sum = |part: fn(Usage) -> usize| pools.clone().map(|pool| part(pool.usage(&now))).sum();
    let usage = Usage { used: sum(|usage| usage.used), capacity: sum(|usage| usage.capacity) };
    let most = pools.clone().try_fold(0, |sum: usize, pool| sum.checked_add(pool.max_size()?));
    usage_object(t, 0, usage, most.filter(|&most| most <= i64::MAX as usize).unwrap_or(usize::MAX))
}

fn collection_usage(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let pool = pool_of(t, args)?;
    if !pool.is_in_heap() {
        return Ok(NULL);
    }
    let collectors = MANAGERS.iter().filter(|manager| manager.pools.contains(&pool));
    let last = collectors.filter_map(|manager| heap::last_collection(manager.collects?)).max_by_key(|last| last.end);
    pool_usage(t, pool, last.map_or(Usage { used: 0, capacity: 0 }, |last| pool.usage(&last.after)))
}

fn totals(manager: &Manager, statistics: &Statistics) -> Totals {
    manager.collects.map(|collector| statistics.totals(collector)).unwrap_or_default()
}

fn current_totals(t: &'static Thread, args: &[Value]) -> JResult<Totals> {
    Ok(totals(manager_of(t, args[0].handle())?, &heap::statistics()))
}

/// What a `GcInfo` has beyond its standard attributes is the number of threads that collected.
fn describe_attributes(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let [names, types, descriptions] = [args[3], args[4], args[5]].map(Value::handle);
    names.set_element(0, t.new_string("GcThreadCount")?);
    types.fill_from(0, &[u16::from(b'I')]);
    descriptions.set_element(0, t.new_string("Number of GC threads")?);
    Ok(Value::Void)
}

fn last_collection_info(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let last = manager_of(t, args[1].handle())?.collects.and_then(heap::last_collection);
    last.map_or(Ok(NULL), |last| collection_info(t, args[0], &last))
}

/// A `GcInfo`.
pub(super) fn collection_info(t: &'static Thread, builder: Value, collection: &Record) -> JResult<Value> {
    let usages = |statistics: &Statistics| {
        let describe = |pool: Pool| pool_usage(t, pool, pool.usage(statistics)).map(Value::handle);
        array_from(t, class::load_boot(t, USAGE)?, Pool::ALL, describe).map(Value::Ref)
    };
    let number = Value::Long(totals(Manager::of_collector(collection.collector), &collection.after).count as i64);
    let [start, end] = [collection.start, collection.end].map(|time| Value::Long(time.as_millis() as i64));
    let attributes = new_object_array(
        t,
        known::OBJECT.name,
        &[class::box_value(t, Kind::Int, Value::Int(heap::pause_threads() as i32))?],
    )?;
    let descriptor = "(Lcom/sun/management/internal/GcInfoBuilder;JJJ[Ljava/lang/management/MemoryUsage;\
                      [Ljava/lang/management/MemoryUsage;[Ljava/lang/Object;)V";
    let args =
        [builder, number, start, end, usages(&collection.before)?, usages(&collection.after)?, attributes.into()];
    construct(t, "com/sun/management/GcInfo", descriptor, &args).map(Value::Ref)
}

fn dump_heap(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let path = string_text(non_null(t, args[1].handle())?);
    t.dump_heap(Path::new(&path), 0).map(|_| Value::Void).map_err(|error| t.throw("java/io/IOException", error))
}
