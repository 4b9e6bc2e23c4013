//! The objects in which `StackWalker` receives frames.

use crate::jdk::invoke::{CALLER_SENSITIVE, MemberName};
use crate::jdk::values::blank_instance;
use crate::jni::Natives;
use crate::object::{Handle, Hints, JResult, Method, Value, known};
use crate::release;
use crate::thread::Thread;

pub const NATIVES: Natives =
    Natives { class: "java/lang/StackFrameInfo", methods: &[("expandStackFrameInfo", "", add_name_and_type)] };

/// A `ClassFrameInfo`'s flags are those of a `MemberName`, with this one too.
const HIDDEN_MEMBER: i32 = 1 << 22;

/// Makes a `StackFrameInfo` or a `ClassFrameInfo`, as the JDK has just made it, stand for a frame.
pub fn fill(t: &'static Thread, info: Handle, method: &'static Method, bci: u32) -> JResult<()> {
    let names_method = known::FRAME_INFO.is_supertype_of(info.class());
    if names_method {
        info.set(&known::FRAME_INFO_BCI, bci);
    }
    if !release::current().walks_class_frames {
        MemberName(t.field(info, &known::FRAME_INFO_MEMBER_NAME)).bind_method(method, method.class, true);
        return Ok(());
    }
    let flag = |hint, bit| if method.hints.contains(hint) { bit } else { 0 };
    let hints = flag(Hints::HIDDEN, HIDDEN_MEMBER) | flag(Hints::CALLER_SENSITIVE, CALLER_SENSITIVE);
    let flags = &known::CLASS_FRAME_FLAGS;
    info.set(flags, info.get::<i32>(flags) | i32::from(method.access.bits()) | hints);
    let mut member = method.class.mirror();
    if names_method {
        member = blank_instance(t, &known::RESOLVED_NAME)?;
        member.set_ref(&known::RESOLVED_NAME_CLASS, method.class.mirror());
        // SAFETY: the object also keeps the method's class loaded.
        unsafe { member.obj().set_vm_word(&known::RESOLVED_NAME_VM_TARGET, method.address() as u64) };
    }
    info.set_ref(&known::CLASS_FRAME_MEMBER, member);
    Ok(())
}

/// The method of a `StackFrameInfo`, once it is filled in.
pub fn method(t: &'static Thread, info: Handle) -> Option<&'static Method> {
    if !release::current().walks_class_frames {
        return MemberName(t.field(info, &known::FRAME_INFO_MEMBER_NAME)).method();
    }
    let member = Some(t.field(info, &known::CLASS_FRAME_MEMBER)).filter(|member| !member.is_null())?;
    // SAFETY: `fill` stored a method's address there, beside the mirror that keeps the method loaded.
    unsafe { (member.get(&known::RESOLVED_NAME_VM_TARGET) as *const Method).as_ref() }
}

fn add_name_and_type(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let info = args[0].handle();
    let Some(method) = method(t, info) else { return Ok(Value::Void) };
    for (field, text) in [(&known::FRAME_INFO_NAME, method.name), (&known::FRAME_INFO_TYPE, method.descriptor)] {
        if t.field(info, field).is_null() {
            info.set_ref(field, t.intern_str(text)?);
        }
    }
    Ok(Value::Void)
}
