//! Heap dumps in the HPROF 1.0.2 format, which profilers and heap analysers read.
//!
//! A dump is a list of records: names, classes and stack traces, then segments of roots and objects. Numbers are
//! big-endian. An object's identifier is its address, a class's is its mirror's, and a name's is a serial number.

use crate::heap::heap;
use crate::heap::shape::Shapes;
use crate::object::{Class, Field, Kind, Method, Obj, Unit, known};
use rustc_hash::FxHashMap;
use std::io::{self, Write};
use std::time::SystemTime;

const NAME: u8 = 0x01;
const LOAD_CLASS: u8 = 0x02;
const FRAME: u8 = 0x04;
const TRACE: u8 = 0x05;
const SEGMENT: u8 = 0x1C;
const END: u8 = 0x2C;

const ROOT_UNKNOWN: u8 = 0xFF;
const ROOT_JNI_GLOBAL: u8 = 0x01;
const ROOT_JAVA_FRAME: u8 = 0x03;
const ROOT_STICKY_CLASS: u8 = 0x05;
const ROOT_THREAD: u8 = 0x08;
const CLASS: u8 = 0x20;
const INSTANCE: u8 = 0x21;
const OBJECT_ARRAY: u8 = 0x22;
const PRIMITIVE_ARRAY: u8 = 0x23;

/// The serial number of an empty trace, given as every object's allocation site.
const NO_TRACE: u32 = 1;
const SEGMENT_SIZE: usize = 1 << 20;
/// A record's length has 32 bits, so a longer array is cut.
const MAX_ARRAY_BYTES: usize = u32::MAX as usize - 64;

/// A stopped thread.
pub struct ThreadRecord {
    pub object: Obj,
    /// Methods and bytecode indices, youngest first.
    pub frames: Vec<(&'static Method, u32)>,
    pub roots: Vec<Obj>,
}

/// Bytes being put together.
#[derive(Default)]
struct Bytes(Vec<u8>);

impl Bytes {
    fn number(&mut self, value: u64, size: usize) -> &mut Bytes {
        self.0.extend_from_slice(&value.to_be_bytes()[8 - size..]);
        self
    }

    fn u1(&mut self, value: u8) -> &mut Bytes {
        self.number(value.into(), 1)
    }

    fn u2(&mut self, value: usize) -> &mut Bytes {
        self.number(value as u64, 2)
    }

    fn u4(&mut self, value: u32) -> &mut Bytes {
        self.number(value.into(), 4)
    }

    fn id(&mut self, value: u64) -> &mut Bytes {
        self.number(value, 8)
    }

    fn object(&mut self, object: Obj) -> &mut Bytes {
        self.id(object.address() as u64)
    }

    fn value(&mut self, bits: u64, kind: Kind) -> &mut Bytes {
        self.number(bits, value_size(kind))
    }
}

fn value_size(kind: Kind) -> usize {
    if kind == Kind::Reference { 8 } else { kind.size() }
}

fn type_code(kind: Kind) -> u8 {
    match kind {
        Kind::Reference | Kind::Void => 2,
        Kind::Boolean => 4,
        Kind::Char => 5,
        Kind::Float => 6,
        Kind::Double => 7,
        Kind::Byte => 8,
        Kind::Short => 9,
        Kind::Int => 10,
        Kind::Long => 11,
    }
}

fn own_fields(class: &'static Class, is_static: bool) -> impl Iterator<Item = &'static Field> + Clone {
    class.fields().iter().filter(move |field| field.is_static() == is_static)
}

fn instance_fields(class: &'static Class) -> impl Iterator<Item = &'static Field> {
    class.ancestry().flat_map(|class| own_fields(class, false))
}

struct Writer<'a> {
    out: &'a mut dyn Write,
    names: FxHashMap<&'static str, u64>,
    segment: Bytes,
}

/// Writes every object. The world has been stopped since a full collection, so Eden is empty.
pub fn dump(out: &mut dyn Write, threads: &[ThreadRecord], globals: &[Obj]) -> io::Result<()> {
    let millis = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
    out.write_all(b"JAVA PROFILE 1.0.2\0")?;
    out.write_all(&Bytes::default().u4(8).id(millis as u64).0)?;
    let mut writer = Writer { out, names: FxHashMap::default(), segment: Bytes::default() };
    let units = Unit::all();
    let classes: Vec<_> = units.iter().flat_map(|unit| unit.classes()).filter(|class| !class.is_primitive()).collect();
    writer.declare(&classes, threads)?;

    for &class in &classes {
        writer.class(class)?;
    }
    writer.roots(&units, threads, globals);
    let shapes = Shapes::new();
    for object in heap().objects() {
        let class = object.class();
        if class.is_array() {
            writer.array(object, class)?;
        } else if shapes.mirrored(object, class).is_none_or(Class::is_primitive) {
            writer.instance(object, class)?;
        }
    }
    writer.end_segment()?;
    writer.record(END, &[])?;
    writer.out.flush()
}

impl Writer<'_> {
    fn header(&mut self, tag: u8, length: usize) -> io::Result<()> {
        self.out.write_all(&Bytes::default().u1(tag).u4(0).u4(length as u32).0)
    }

    fn record(&mut self, tag: u8, body: &[u8]) -> io::Result<()> {
        self.header(tag, body.len())?;
        self.out.write_all(body)
    }

    fn drain_segment(&mut self) -> io::Result<()> {
        self.out.write_all(&self.segment.0)?;
        self.segment.0.clear();
        Ok(())
    }

    fn end_segment(&mut self) -> io::Result<()> {
        if !self.segment.0.is_empty() {
            self.header(SEGMENT, self.segment.0.len())?;
        }
        self.drain_segment()
    }

    fn end_segment_if_full(&mut self) -> io::Result<()> {
        if self.segment.0.len() >= SEGMENT_SIZE { self.end_segment() } else { Ok(()) }
    }

    fn name(&mut self, text: &'static str) -> io::Result<()> {
        if !self.names.contains_key(text) {
            let id = self.names.len() as u64 + 1;
            self.names.insert(text, id);
            self.record(NAME, &[&id.to_be_bytes(), text.as_bytes()].concat())?;
        }
        Ok(())
    }

    /// What comes before the segments. Readers expect the records of each kind to be together.
    fn declare(&mut self, classes: &[&'static Class], threads: &[ThreadRecord]) -> io::Result<()> {
        let source = |method: &Method| method.source_file().unwrap_or("Unknown Source");
        let frames = || threads.iter().flat_map(|thread| &thread.frames);
        for &class in classes {
            self.name(class.name)?;
            class.fields().iter().try_for_each(|field| self.name(field.name))?;
        }
        for (method, _) in frames() {
            [method.name, method.descriptor, source(method)].into_iter().try_for_each(|text| self.name(text))?;
        }
        let serials: FxHashMap<u32, u32> = classes.iter().map(|class| class.word()).zip(1..).collect();
        for &class in classes {
            let (serial, name) = (serials[&class.word()], self.names[class.name]);
            self.record(LOAD_CLASS, &Bytes::default().u4(serial).object(class.mirror().obj()).u4(NO_TRACE).id(name).0)?;
        }
        for (id, &(method, bci)) in (1..).zip(frames()) {
            let [name, descriptor, source] =
                [method.name, method.descriptor, source(method)].map(|text| self.names[text]);
            let line = method.line_at(bci as usize).map_or(u32::MAX, u32::from);
            self.record(
                FRAME,
                &Bytes::default()
                    .id(id)
                    .id(name)
                    .id(descriptor)
                    .id(source)
                    .u4(serials[&method.class.word()])
                    .u4(line)
                    .0,
            )?;
        }
        self.record(TRACE, &Bytes::default().u4(NO_TRACE).u4(0).u4(0).0)?;
        let mut frame_ids = 1..;
        for (serial, thread) in (1..).zip(threads) {
            let mut trace = Bytes::default();
            trace.u4(NO_TRACE + serial).u4(serial).u4(thread.frames.len() as u32);
            for id in frame_ids.by_ref().take(thread.frames.len()) {
                trace.id(id);
            }
            self.record(TRACE, &trace.0)?;
        }
        Ok(())
    }

    fn roots(&mut self, units: &[&Unit], threads: &[ThreadRecord], globals: &[Obj]) {
        let (out, shapes) = (&mut self.segment, Shapes::new());
        for (serial, thread) in (1..).zip(threads) {
            out.u1(ROOT_THREAD).object(thread.object).u4(serial).u4(NO_TRACE + serial);
            for &object in &thread.roots {
                out.u1(ROOT_JAVA_FRAME).object(object).u4(serial).u4(u32::MAX);
            }
        }
        for &object in globals {
            out.u1(ROOT_JNI_GLOBAL).object(object).id(0);
        }
        for unit in units.iter().filter(|unit| unit.is_permanent) {
            unit.visit_roots(&mut |root| {
                let object = root.get();
                if !object.is_null() {
                    let is_class = shapes.mirrored(object, object.class()).is_some_and(|class| !class.is_primitive());
                    out.u1(if is_class { ROOT_STICKY_CLASS } else { ROOT_UNKNOWN }).object(object);
                }
            });
        }
    }

    fn class(&mut self, class: &'static Class) -> io::Result<()> {
        let (out, mirror) = (&mut self.segment, class.mirror().obj());
        let superclass = class.superclass.map_or(Obj::NULL, |superclass| superclass.mirror().obj());
        out.u1(CLASS).object(mirror).u4(NO_TRACE).object(superclass).object(class.loader().obj());
        out.object(mirror.get(&known::CLASS_SIGNERS)).object(mirror.get(&known::CLASS_PROTECTION_DOMAIN));
        out.id(0).id(0).u4(instance_fields(class).map(|field| value_size(field.kind) as u32).sum()).u2(0);
        for is_static in [true, false] {
            out.u2(own_fields(class, is_static).count());
            for field in own_fields(class, is_static) {
                out.id(self.names[field.name]).u1(type_code(field.kind));
                if is_static {
                    out.value(mirror.bits(field), field.kind);
                }
            }
        }
        self.end_segment_if_full()
    }

    fn instance(&mut self, object: Obj, class: &'static Class) -> io::Result<()> {
        let size = instance_fields(class).map(|field| value_size(field.kind) as u32).sum();
        self.segment.u1(INSTANCE).object(object).u4(NO_TRACE).object(class.mirror().obj()).u4(size);
        for field in instance_fields(class) {
            self.segment.value(object.bits(field), field.kind);
        }
        self.end_segment_if_full()
    }

    fn array(&mut self, array: Obj, class: &'static Class) -> io::Result<()> {
        let kind = class.element;
        let length = array.length().min(MAX_ARRAY_BYTES / value_size(kind));
        // A large array is a segment of its own, which is written as it is made.
        let is_large = length * value_size(kind) >= SEGMENT_SIZE;
        if is_large {
            self.end_segment()?;
        }
        let tag = if kind == Kind::Reference { OBJECT_ARRAY } else { PRIMITIVE_ARRAY };
        self.segment.u1(tag).object(array).u4(NO_TRACE).u4(length as u32);
        match kind {
            Kind::Reference => self.segment.object(class.mirror().obj()),
            _ => self.segment.u1(type_code(kind)),
        };
        if is_large {
            self.header(SEGMENT, self.segment.0.len() + length * value_size(kind))?;
        }
        for index in 0..length {
            let element = array.element(index);
            self.segment.value(element.bits(), element.kind());
            if is_large && self.segment.0.len() >= SEGMENT_SIZE {
                self.drain_segment()?;
            }
        }
        if is_large { self.drain_segment() } else { self.end_segment_if_full() }
    }
}
