//! Java values and Java exceptions as Rust code passes them.

use super::{Handle, Kind};

/// Says that the current thread has a pending exception.
#[derive(Debug, Clone, Copy)]
pub struct Thrown;

pub type JResult<T> = Result<T, Thrown>;

/// An argument or a result. Booleans, bytes, chars and shorts travel as `Int`.
#[derive(Clone, Copy, Debug)]
pub enum Value {
    Void,
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Ref(Handle),
}

macro_rules! variants {
    ($($variant:ident, $accessor:ident, $type:ty;)*) => {$(
        impl Value {
            /// Panics on another variant: the descriptor fixes which one a value is.
            #[inline]
            #[track_caller]
            pub fn $accessor(self) -> $type {
                let Value::$variant(value) = self else { panic!("{self:?} is no {}", stringify!($variant)) };
                value
            }
        }
        impl From<$type> for Value {
            fn from(value: $type) -> Value {
                Value::$variant(value)
            }
        }
    )*};
}

variants! { Int, int, i32; Long, long, i64; Float, float, f32; Double, double, f64; Ref, handle, Handle; }

impl From<bool> for Value {
    fn from(value: bool) -> Value {
        Value::Int(value.into())
    }
}

impl From<()> for Value {
    fn from((): ()) -> Value {
        Value::Void
    }
}

impl Value {
    pub fn boolean(self) -> bool {
        self.int() != 0
    }

    /// The value as a register holds it. A reference's bits are good until the next safepoint.
    #[inline]
    pub fn bits(self) -> u64 {
        match self {
            Value::Void => 0,
            Value::Int(value) => u64::from(value as u32),
            Value::Long(value) => value as u64,
            Value::Float(value) => value.to_bits().into(),
            Value::Double(value) => value.to_bits(),
            Value::Ref(handle) => handle.obj().address() as u64,
        }
    }

    /// The primitive in a register. For a kind that may be a reference, use `Thread::value`.
    #[inline]
    pub fn primitive(kind: Kind, bits: u64) -> Value {
        match kind {
            Kind::Void => Value::Void,
            Kind::Long => Value::Long(bits as i64),
            Kind::Float => Value::Float(f32::from_bits(bits as u32)),
            Kind::Double => Value::Double(f64::from_bits(bits)),
            Kind::Reference => panic!("a reference needs a handle"),
            _ => Value::Int(bits as i32),
        }
    }
}
