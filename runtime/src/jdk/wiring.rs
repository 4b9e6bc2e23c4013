//! Gives each lower layer what it has declared that it needs. These are all the calls that go upward, but for the two
//! that `arch`'s stubs make.

use super::{find_native, libraries, machine, properties, reflect, threads};
use crate::interpreter::{self, natives};
use crate::{class, hooks, jni, jvmti, lost_pages, options, sampling, strings, thread};
use std::sync::atomic::Ordering::Relaxed;

/// Comes before the first thread.
pub fn connect_layers() {
    thread::NEEDS.get_or_init(|| thread::Needs {
        throw: class::exceptions::throw,
        throw_out_of_memory: class::exceptions::throw_out_of_memory,
        throw_stack_overflow: class::exceptions::throw_stack_overflow,
        register_finalizer: class::register_finalizer,
        visit_weak_roots: strings::intern::visit,
        visit_settled_weak_roots: strings::intern::visit_old,
        unload: class::unload_units,
        is_stuck_in_fault: lost_pages::waits_to_cover_page,
        finish_faults: lost_pages::finish_accesses,
        is_error_due: lost_pages::is_error_due,
        started: sampling::watch_current,
        ending: sampling::forget,
        allocated: sampling::allocations::note,
        changing_status: sampling::changing_status,
        waking: sampling::waits::note_waking,
        waking_unmounted: sampling::unmounted::note_turn,
        met_monitor: jvmti::met_monitor,
        collection_starts: jvmti::collection_starts,
        collection_ends: jvmti::collection_ends,
        collected: |collection| {
            jvmti::note_collection();
            hooks::observe(|observer| observer.collected(collection));
        },
        invalidated: |code, cause| hooks::COMPILER.get().into_iter().for_each(|it| it.invalidated(code, cause)),
        exiting: super::shutdown::tell_tools,
    });
    class::NEEDS.get_or_init(|| class::Needs {
        run: interpreter::call,
        is_booted: || jvmti::Phase::now() >= jvmti::Phase::Live,
        has_transformers: || jvmti::events::CLASS_FILE_LOAD_HOOK.is_enabled(),
        transform: jvmti::transform,
        loaded: jvmti::class_loaded,
        linked: jvmti::class_prepared,
    });
    natives::NEEDS.get_or_init(|| natives::Needs { bind: jni::bind, call_c: jni::call_c });
    jni::NEEDS.get_or_init(|| jni::Needs {
        find_native,
        find_in_loader_libraries: |t, method, symbol| {
            let address = libraries::find_in_loader_libraries(t, method, symbol)?;
            Ok(if address == 0 { jvmti::find_in_agents(symbol).unwrap_or(0) } else { address })
        },
        loader_for_native_code: libraries::loader_for_native_code,
        method_object: reflect::method_object,
        method_of: reflect::method_of,
        field_object: reflect::field_object,
        field_of: reflect::field_of,
        attach_current_thread: threads::attach_current_thread,
        detach_current_thread: threads::detach_current_thread,
        destroy_vm: super::embedded::destroy,
        tool_interface: jvmti::Environment::create,
        touches_field: jvmti::field_touched,
    });
    jvmti::NEEDS.get_or_init(|| jvmti::Needs {
        properties: || properties::keys_and_values(options::get()),
        processor_count: machine::processor_count,
        monotonic_nanos: machine::monotonic_nanos,
        processor_time: |thread| {
            let time = machine::processor_time(thread.activity.os_id.load(Relaxed), true);
            time.unwrap_or_default().as_nanos() as i64
        },
        is_leftover: super::cache::is_leftover,
        main_group: threads::main_group,
        start_agent_thread: threads::start_agent_thread,
    });
}
