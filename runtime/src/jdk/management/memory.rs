//! The memory, memory pool and collector beans, under the names of HotSpot's serial collector.

use crate::class;
use crate::heap::{self, Extent, Pool, Statistics, Totals, Usage};
use crate::jdk::{field_named, new_object_array, nothing};
use crate::jni::{Natives, non_null};
use crate::log::{self, Tags};
use crate::object::{Handle, JResult, Value, string_text};
use crate::thread::Thread;
use std::path::Path;

const MEMORY: &str = "sun/management/MemoryImpl";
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
                false => pool_usage(t, Pool::Metaspace, heap::statistics().metaspace),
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
    // Listeners may register, but the collectors are declared to send no notifications.
    Natives {
        class: "com/sun/management/internal/GarbageCollectorExtImpl",
        methods: &[("setNotificationEnabled", "", nothing)],
    },
    Natives {
        class: "com/sun/management/internal/GcInfoBuilder",
        methods: &[
            ("getNumGcExtAttributes", "", |_, _| Ok(Value::Int(0))),
            ("fillGcAttributeInfo", "", nothing),
            ("getLastGcInfo0", "", last_collection_info),
        ],
    },
    Natives { class: "com/sun/management/internal/HotSpotDiagnostic", methods: &[("dumpHeap0", "", dump_heap)] },
];

/// In the order of [`Pool::ALL`].
const POOL_NAMES: [&str; 4] = ["Eden Space", "Survivor Space", "Tenured Gen", "Metaspace"];

struct Manager {
    name: &'static str,
    collects: Option<Extent>,
    pools: &'static [Pool],
}

static MANAGERS: [Manager; 3] = [
    Manager { name: "Copy", collects: Some(Extent::Young), pools: &[Pool::Eden, Pool::Survivor] },
    Manager { name: "MarkSweepCompact", collects: Some(Extent::Full), pools: &[Pool::Eden, Pool::Survivor, Pool::Old] },
    Manager { name: "Metaspace Manager", collects: None, pools: &[Pool::Metaspace] },
];

fn index_by_name(t: &'static Thread, bean: Handle, names: &[&str]) -> JResult<usize> {
    let name = string_text(t.field(bean, field_named(t, bean.class(), "name")?));
    names.iter().position(|known| *known == name).ok_or_else(|| t.throw("java/lang/IllegalArgumentException", name))
}

fn pool_of(t: &'static Thread, args: &[Value]) -> JResult<Pool> {
    Ok(Pool::ALL[index_by_name(t, args[0].handle(), &POOL_NAMES)?])
}

fn manager_of(t: &'static Thread, bean: Handle) -> JResult<&'static Manager> {
    Ok(&MANAGERS[index_by_name(t, bean, &MANAGERS.each_ref().map(|manager| manager.name))?])
}

fn construct(t: &'static Thread, class: &str, descriptor: &str, args: &[Value]) -> JResult<Handle> {
    class::construct(t, class::load_boot(t, class)?, descriptor, args)
}

fn create_pools(t: &'static Thread, _: &[Value]) -> JResult<Value> {
    let no_threshold = Value::Long(-1);
    let create = |pool: Pool| {
        let args = [
            t.new_string(POOL_NAMES[pool as usize])?.into(),
            (pool != Pool::Metaspace).into(),
            no_threshold,
            no_threshold,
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
    Ok(new_object_array(t, MANAGER_BEAN, &MANAGERS.iter().map(create).collect::<JResult<Vec<_>>>()?)?.into())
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
    Ok(construct(t, "java/lang/management/MemoryUsage", "(JJJJ)V", &args)?.into())
}

fn pool_usage(t: &'static Thread, pool: Pool, usage: Usage) -> JResult<Value> {
    let sizes = heap::sizes();
    let (initial, most) = match pool {
        Pool::Eden => (sizes.min_eden, sizes.max_eden),
        Pool::Survivor => (0, sizes.max_survivor),
        Pool::Old => (sizes.min_old, sizes.max),
        Pool::Metaspace => (0, sizes.max_metaspace_size),
    };
    usage_object(t, initial, usage, most)
}

fn collection_usage(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let pool = pool_of(t, args)?;
    if pool == Pool::Metaspace {
        return Ok(Handle::NULL.into());
    }
    let collectors = MANAGERS.iter().filter(|manager| manager.pools.contains(&pool));
    let last = collectors.filter_map(|manager| heap::last_collection(manager.collects?)).max_by_key(|last| last.end);
    pool_usage(t, pool, last.map_or(Usage { used: 0, capacity: 0 }, |last| pool.usage(&last.after)))
}

fn totals(manager: &Manager, statistics: &Statistics) -> Totals {
    if manager.collects == Some(Extent::Young) { statistics.young_collections } else { statistics.full_collections }
}

fn current_totals(t: &'static Thread, args: &[Value]) -> JResult<Totals> {
    Ok(totals(manager_of(t, args[0].handle())?, &heap::statistics()))
}

fn last_collection_info(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let (builder, attributes, before, after) = (args[0], args[3], args[5], args[6]);
    let manager = manager_of(t, args[1].handle())?;
    let Some(last) = manager.collects.and_then(heap::last_collection) else { return Ok(Handle::NULL.into()) };
    for (array, statistics) in [(before, last.before), (after, last.after)] {
        for pool in Pool::ALL {
            array.handle().set_element(pool as usize, pool_usage(t, pool, pool.usage(&statistics))?.handle());
        }
    }
    let number = Value::Long(totals(manager, &last.after).count as i64);
    let [start, end] = [last.start, last.end].map(|time| Value::Long(time.as_millis() as i64));
    let descriptor = "(Lcom/sun/management/internal/GcInfoBuilder;JJJ[Ljava/lang/management/MemoryUsage;\
                      [Ljava/lang/management/MemoryUsage;[Ljava/lang/Object;)V";
    let args = [builder, number, start, end, before, after, attributes];
    construct(t, "com/sun/management/GcInfo", descriptor, &args).map(Value::Ref)
}

fn dump_heap(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let path = string_text(non_null(t, args[1].handle())?);
    t.dump_heap(Path::new(&path)).map(|_| Value::Void).map_err(|error| t.throw("java/io/IOException", error))
}
