//! What an agent may ask for. One that Bromo lacks is not offered.

use super::table::{Function, functions};
use super::{Environment, Error, Out, Outcome, Phase};
use crate::interpreter::debugger;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

pub(super) const FUNCTIONS: &[Function] = functions![89 => get, 140 => get_potential, 142 => add, 143 => relinquish];

bitflags::bitflags! {
    /// The specification's names, without `can_`.
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct Capabilities: u64 {
        const TAG_OBJECTS = 1 << 0;
        const GENERATE_FIELD_MODIFICATION_EVENTS = 1 << 1;
        const GENERATE_FIELD_ACCESS_EVENTS = 1 << 2;
        const GET_BYTECODES = 1 << 3;
        const GET_SYNTHETIC_ATTRIBUTE = 1 << 4;
        const GET_OWNED_MONITOR_INFO = 1 << 5;
        const GET_CURRENT_CONTENDED_MONITOR = 1 << 6;
        const GET_MONITOR_INFO = 1 << 7;
        const POP_FRAME = 1 << 8;
        const REDEFINE_CLASSES = 1 << 9;
        const SIGNAL_THREAD = 1 << 10;
        const GET_SOURCE_FILE_NAME = 1 << 11;
        const GET_LINE_NUMBERS = 1 << 12;
        const GET_SOURCE_DEBUG_EXTENSION = 1 << 13;
        const ACCESS_LOCAL_VARIABLES = 1 << 14;
        const MAINTAIN_ORIGINAL_METHOD_ORDER = 1 << 15;
        const GENERATE_SINGLE_STEP_EVENTS = 1 << 16;
        const GENERATE_EXCEPTION_EVENTS = 1 << 17;
        const GENERATE_FRAME_POP_EVENTS = 1 << 18;
        const GENERATE_BREAKPOINT_EVENTS = 1 << 19;
        const SUSPEND = 1 << 20;
        const REDEFINE_ANY_CLASS = 1 << 21;
        const GET_CURRENT_THREAD_CPU_TIME = 1 << 22;
        const GET_THREAD_CPU_TIME = 1 << 23;
        const GENERATE_METHOD_ENTRY_EVENTS = 1 << 24;
        const GENERATE_METHOD_EXIT_EVENTS = 1 << 25;
        const GENERATE_ALL_CLASS_HOOK_EVENTS = 1 << 26;
        const GENERATE_COMPILED_METHOD_LOAD_EVENTS = 1 << 27;
        const GENERATE_MONITOR_EVENTS = 1 << 28;
        const GENERATE_VM_OBJECT_ALLOC_EVENTS = 1 << 29;
        const GENERATE_NATIVE_METHOD_BIND_EVENTS = 1 << 30;
        const GENERATE_GARBAGE_COLLECTION_EVENTS = 1 << 31;
        const GENERATE_OBJECT_FREE_EVENTS = 1 << 32;
        const FORCE_EARLY_RETURN = 1 << 33;
        const GET_OWNED_MONITOR_STACK_DEPTH_INFO = 1 << 34;
        const GET_CONSTANT_POOL = 1 << 35;
        const SET_NATIVE_METHOD_PREFIX = 1 << 36;
        const RETRANSFORM_CLASSES = 1 << 37;
        const RETRANSFORM_ANY_CLASS = 1 << 38;
        const GENERATE_RESOURCE_EXHAUSTION_HEAP_EVENTS = 1 << 39;
        const GENERATE_RESOURCE_EXHAUSTION_THREADS_EVENTS = 1 << 40;
        const GENERATE_EARLY_VMSTART = 1 << 41;
        const GENERATE_EARLY_CLASS_HOOK_EVENTS = 1 << 42;
        const GENERATE_SAMPLED_OBJECT_ALLOC_EVENTS = 1 << 43;
        const SUPPORT_VIRTUAL_THREADS = 1 << 44;
    }
}

/// Those that an agent can have at any time.
const ALWAYS: &[Capabilities] = &[
    Capabilities::REDEFINE_CLASSES,
    Capabilities::REDEFINE_ANY_CLASS,
    Capabilities::RETRANSFORM_CLASSES,
    Capabilities::RETRANSFORM_ANY_CLASS,
    Capabilities::SET_NATIVE_METHOD_PREFIX,
    Capabilities::GENERATE_ALL_CLASS_HOOK_EVENTS,
    Capabilities::TAG_OBJECTS,
    Capabilities::GENERATE_OBJECT_FREE_EVENTS,
    Capabilities::GET_BYTECODES,
    Capabilities::GET_SYNTHETIC_ATTRIBUTE,
    Capabilities::GET_SOURCE_FILE_NAME,
    Capabilities::GET_LINE_NUMBERS,
    Capabilities::GET_SOURCE_DEBUG_EXTENSION,
    Capabilities::MAINTAIN_ORIGINAL_METHOD_ORDER,
    Capabilities::GET_CONSTANT_POOL,
    Capabilities::SUSPEND,
    Capabilities::SUPPORT_VIRTUAL_THREADS,
    Capabilities::GET_MONITOR_INFO,
    Capabilities::GET_OWNED_MONITOR_INFO,
    Capabilities::GET_OWNED_MONITOR_STACK_DEPTH_INFO,
    Capabilities::GET_CURRENT_CONTENDED_MONITOR,
    Capabilities::GENERATE_MONITOR_EVENTS,
    Capabilities::GENERATE_GARBAGE_COLLECTION_EVENTS,
    Capabilities::GET_CURRENT_THREAD_CPU_TIME,
    Capabilities::GET_THREAD_CPU_TIME,
];

/// Those that change how the VM starts or runs code. Later they are on offer only if some agent took one then.
const AT_LOAD: &[Capabilities] =
    &[Capabilities::GENERATE_EARLY_CLASS_HOOK_EVENTS, Capabilities::GENERATE_EARLY_VMSTART];

/// The same for those that need [probes](crate::code::Probes). Whoever takes one is a debugger, and all are then there.
const DEBUGGING: &[Capabilities] = &[
    Capabilities::ACCESS_LOCAL_VARIABLES,
    Capabilities::GENERATE_BREAKPOINT_EVENTS,
    Capabilities::GENERATE_SINGLE_STEP_EVENTS,
    Capabilities::GENERATE_EXCEPTION_EVENTS,
    Capabilities::GENERATE_FRAME_POP_EVENTS,
    Capabilities::GENERATE_METHOD_ENTRY_EVENTS,
    Capabilities::GENERATE_METHOD_EXIT_EVENTS,
    Capabilities::GENERATE_FIELD_ACCESS_EVENTS,
    Capabilities::GENERATE_FIELD_MODIFICATION_EVENTS,
    Capabilities::POP_FRAME,
    Capabilities::FORCE_EARLY_RETURN,
    Capabilities::SIGNAL_THREAD,
];

/// All that any agent has ever had.
static TAKEN: AtomicU64 = AtomicU64::new(0);

impl Capabilities {
    pub fn ever_taken() -> Capabilities {
        Capabilities::from_bits_retain(TAKEN.load(SeqCst))
    }

    fn on_offer() -> Capabilities {
        let [always, at_load, debugging] = [ALWAYS, AT_LOAD, DEBUGGING].map(Capabilities::of);
        match Phase::now() {
            Phase::OnLoad => always | at_load | debugging,
            _ if debugger::is_present() => always | at_load & Capabilities::ever_taken() | debugging,
            _ => always | at_load & Capabilities::ever_taken(),
        }
    }

    fn of(list: &[Capabilities]) -> Capabilities {
        list.iter().copied().collect()
    }
}

/// C's `jvmtiCapabilities`: 128 bit fields.
#[derive(Clone, Copy)]
#[repr(C)]
struct BitFields([u32; 4]);

impl BitFields {
    fn of(set: Capabilities) -> BitFields {
        BitFields([set.bits() as u32, (set.bits() >> 32) as u32, 0, 0])
    }

    /// C may leave anything in the bits that have no name.
    fn read(given: Option<&BitFields>) -> Outcome<Capabilities> {
        let &BitFields([low, high, ..]) = given.ok_or(Error::NULL_POINTER)?;
        Ok(Capabilities::from_bits_truncate(u64::from(high) << 32 | u64::from(low)))
    }
}

extern "C" fn get(env: &Environment, out: Out<BitFields>) -> Outcome {
    out.set(BitFields::of(env.capabilities()))
}

extern "C" fn get_potential(_: &Environment, out: Out<BitFields>) -> Outcome {
    Phase::require(&[Phase::OnLoad, Phase::Live])?;
    out.set(BitFields::of(Capabilities::on_offer()))
}

extern "C" fn add(env: &Environment, wanted: Option<&BitFields>) -> Outcome {
    Phase::require(&[Phase::OnLoad, Phase::Live])?;
    let wanted = BitFields::read(wanted)?;
    Error::NOT_AVAILABLE.unless(Capabilities::on_offer().contains(wanted))?;
    if wanted.intersects(Capabilities::of(DEBUGGING)) {
        debugger::DEBUGGER.get_or_init(|| &super::debugger::Agents);
    }
    TAKEN.fetch_or(wanted.bits(), SeqCst);
    env.capabilities.fetch_or(wanted.bits(), SeqCst);
    Ok(())
}

extern "C" fn relinquish(env: &Environment, unwanted: Option<&BitFields>) -> Outcome {
    Phase::require(&[Phase::OnLoad, Phase::Live])?;
    env.capabilities.fetch_and(!BitFields::read(unwanted)?.bits(), SeqCst);
    Ok(())
}
