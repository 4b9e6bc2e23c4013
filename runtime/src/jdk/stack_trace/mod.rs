//! The natives that look at the Java stack: stack traces, `StackWalker`, and finding callers.

mod access_control;
mod callers;
mod frame_info;
mod walker;

use super::lang_class::name_string;
use super::values::{NULL, array_from, blank_instance, non_null, optional_string};
use crate::class::{self, exceptions};
use crate::jni::Natives;
use crate::object::{Body, Edition, Handle, JResult, Method, Value, known};
use crate::thread::Thread;
use crate::{options, release, verify};

pub const NATIVES: &[Natives] = &[
    Natives {
        class: "java/lang/Throwable",
        methods: &[("fillInStackTrace", "", |t, args| {
            exceptions::fill_in_stack_trace(t, args[0].handle());
            Ok(args[0])
        })],
    },
    Natives {
        class: "java/lang/StackTraceElement",
        methods: &[("initStackTraceElements", "", describe_throwable), ("initStackTraceElement", "", describe_frame)],
    },
    Natives { class: "java/lang/NullPointerException", methods: &[("getExtendedNPEMessage", "", null_message)] },
    Natives { class: "jdk/internal/reflect/Reflection", methods: &[("getCallerClass", "", callers::caller_class)] },
    Natives { class: "java/lang/SecurityManager", methods: &[("getClassContext", "", callers::class_context)] },
    Natives { class: "jdk/internal/misc/VM", methods: &[("latestUserDefinedLoader0", "", callers::user_loader)] },
    access_control::NATIVES,
    walker::NATIVES,
    frame_info::NATIVES,
    // Asks whether the modes that the JDK knows are the VM's.
    Natives { class: "java/lang/StackStreamFactory", methods: &[("checkStackWalkModes", "", |_, _| Ok(true.into()))] },
];

// What `StackTraceElement.lineNumber` holds when there is no line.
const UNKNOWN_LINE: i32 = -1;
const NATIVE_LINE: i32 = -2;

/// A `StackTraceElement[]` for methods and their bytecode indices.
pub fn elements(t: &'static Thread, frames: &[(&'static Method, u32)]) -> JResult<Handle> {
    // The frames may be another thread's and return meanwhile, so nothing else keeps their classes loaded.
    for (method, _) in frames.iter().filter(|(method, _)| !method.class.unit.is_permanent) {
        t.handle(method.class.mirror().obj());
    }
    array_from(t, class::load_known(t, &known::ELEMENT)?, frames, |&(method, bci)| {
        let element = blank_instance(t, &known::ELEMENT)?;
        describe(t, element, method, bci)?;
        Ok(element)
    })
}

/// `initStackTraceElements(StackTraceElement[], Throwable)`, or with the throwable's backtrace.
fn describe_throwable(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let (elements, source) = (non_null(t, args[0])?, non_null(t, args[1])?);
    let read = if release::current().passes_backtrace { exceptions::backtrace_frames } else { exceptions::backtrace };
    for (index, (method, bci)) in (0..elements.length()).zip(read(source)) {
        t.scope(|| describe(t, non_null(t, t.element(elements, index).into())?, method, bci))?;
    }
    Ok(Value::Void)
}

/// `initStackTraceElement(StackTraceElement, StackFrameInfo)`
fn describe_frame(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let (element, frame) = (non_null(t, args[0])?, non_null(t, args[1])?);
    if let Some(method) = frame_info::method(t, frame) {
        describe(t, element, method, frame.get(&known::FRAME_INFO_BCI))?;
    }
    Ok(Value::Void)
}

fn describe(t: &'static Thread, element: Handle, method: &'static Method, bci: u32) -> JResult<()> {
    let class = method.class;
    element.set_ref(&known::ELEMENT_CLASS, class.mirror());
    element.set_ref(&known::ELEMENT_CLASS_NAME, name_string(t, class)?);
    element.set_ref(&known::ELEMENT_METHOD_NAME, t.intern_str(method.name)?);
    if !class.is_boot() {
        element.set_ref(&known::ELEMENT_LOADER_NAME, t.field(class.loader(), &known::LOADER_NAME));
    }
    element.set_ref(&known::ELEMENT_MODULE_NAME, optional_string(t, class.module.name.as_deref())?);
    element.set_ref(&known::ELEMENT_MODULE_VERSION, optional_string(t, class.module.version())?);
    let _names_the_file = method.edition().map(Edition::hold);
    let line = match method.body {
        Body::Native => NATIVE_LINE,
        _ => method.line_at(bci as usize).map_or(UNKNOWN_LINE, i32::from),
    };
    element.set(&known::ELEMENT_LINE, line);
    let file_name = method.source_file().filter(|_| bci != Method::LOST_BCI);
    element.set_ref(&known::ELEMENT_FILE_NAME, optional_string(t, file_name)?);
    Ok(())
}

/// Says what was null, from the bytecode at the top of the exception's stack trace.
fn null_message(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let top = exceptions::top_frame(args[0].handle()).filter(|_| options::adjustable().helpful_null_messages);
    let message = top.and_then(|(method, bci)| {
        let edition = method.edition().filter(|_| method.body == Body::Bytecode)?;
        verify::null_message(&edition.file, edition.member(method)?, bci as usize)
    });
    message.map_or(Ok(NULL), |message| t.new_string(&message).map(Value::Ref))
}
