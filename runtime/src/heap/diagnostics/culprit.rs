//! Says what fills the heap, and through which fields it is held.
//!
//! One traversal visits each live object once, and adds its size to the *path* by which it was first reached.
//! Paths are told apart by their fields alone, and one that repeats a field folds back on itself, so the nodes
//! of a list or tree share a path. The answer follows the heaviest branch from the heaviest root.
//!
//! The heap is full when this runs, so it may take little memory itself: a few bitmaps, and a queue of bounded length.

use crate::heap::shape::Shapes;
use crate::heap::spaces::bitmap::Bitmap;
use crate::heap::spaces::eden::EDEN;
use crate::heap::{KIB, MIB, addresses, heap};
use crate::object::layout::ALIGNMENT;
use crate::object::{Class, Kind, Method, Obj, Strength, Unit, known};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::VecDeque;
use std::fmt::Write;
use std::ops::Range;

const LISTED_CLASSES: usize = 4;
/// Beyond these limits, objects count for the path of whatever holds them.
const MAX_PATHS: usize = 200_000;
const MAX_DEPTH: usize = 24;
/// The queue has room for one object for each so many bytes of heap.
const HEAP_PER_QUEUED: usize = 4 * KIB;
/// In bytes. An array whose elements would fill the queue is scanned a piece at a time.
const ARRAY_PIECE: usize = KIB;

/// A root that is not a static field.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum HeldBy {
    /// A variable of the named thread, whose youngest frame outside the JDK is of this method.
    Thread(String, Option<&'static Method>),
    /// A JNI global reference, or the VM itself.
    Native,
}

/// How one object holds the next.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    /// An index into the list of roots' descriptions.
    Root(usize),
    Field(&'static Class, u32),
    Element,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    count: usize,
    bytes: usize,
}

struct Path {
    parent: Option<usize>,
    step: Step,
    /// The bytes at the end of this path, and those at the end of the paths that continue it.
    own: usize,
    total: usize,
}

/// An object that has been reached, and of which this many pieces have been scanned.
struct Visit {
    object: Obj,
    path: u32,
    pieces: u32,
}

struct Census<'a> {
    visited: Bitmap,
    meet: &'a mut dyn FnMut(Obj),
    shapes: Shapes,
    roots: Vec<String>,
    paths: Vec<Path>,
    next_paths: FxHashMap<(usize, Step), usize>,
    tallies: FxHashMap<(usize, &'static Class), Tally>,
    /// Breadth first, so that an object counts for its shortest path from a root.
    queue: VecDeque<Visit>,
    queue_limit: usize,
    /// The objects that found the queue full. Neighbours among them share one path, which is their block's word.
    postponed: Bitmap,
    postponed_paths: Bitmap,
    postponed_count: usize,
    spaces: [Range<usize>; 4],
}

/// The world is stopped. `others` are the roots apart from classes', and `meet` is shown each live object.
pub fn name_culprit(others: &[(HeldBy, Vec<Obj>)], meet: &mut dyn FnMut(Obj)) -> String {
    let heap = heap();
    let (roots, paths, next_paths, tallies, queue) = Default::default();
    let mut spaces = heap.extents();
    let eden = spaces.iter_mut().filter(|space| space.start == heap.eden.start);
    eden.for_each(|eden| eden.end = eden.end.max(EDEN.top()));
    let [Some(visited), Some(postponed), Some(postponed_paths)] = [(); 3].map(|()| Bitmap::new(addresses())) else {
        return String::new();
    };
    let mut census = Census {
        visited,
        meet,
        shapes: Shapes::new(),
        roots,
        paths,
        next_paths,
        tallies,
        queue,
        queue_limit: heap.sizes.max.max(64 * MIB) / HEAP_PER_QUEUED,
        postponed,
        postponed_paths,
        postponed_count: 0,
        spaces,
    };
    let units = Unit::all();
    let classes: Vec<_> = units.iter().flat_map(|unit| unit.classes()).collect();
    // Classes and loaders lead everywhere, so paths do not go through them until the end.
    let loaders = units.iter().map(|unit| unit.loader().obj()).filter(|loader| !loader.is_null());
    let mut hubs: Vec<Obj> = classes.iter().map(|class| class.mirror().obj()).chain(loaders).collect();
    hubs.retain(|hub| census.visited.claim(hub.address()));

    // An object with several holders counts for the one that the program's author knows best.
    let (jdk, program): (Vec<_>, Vec<_>) = classes.into_iter().partition(|class| class.is_boot());
    census.count_statics(&program);
    for (holder, objects) in others {
        let description = match holder {
            HeldBy::Thread(name, Some(method)) => {
                format!("a variable in thread \"{name}\" (in {}.{})", simple_name(method.class), method.name)
            }
            HeldBy::Thread(name, None) => format!("thread \"{name}\""),
            HeldBy::Native => "a JNI global reference".to_owned(),
        };
        let path = census.add_root(description);
        objects.iter().for_each(|&object| census.reach(object, path));
    }
    census.drain();
    census.count_statics(&jdk);
    let path = census.add_root("loaded classes".to_owned());
    hubs.iter().for_each(|&hub| census.enqueue(hub, path));
    units.iter().for_each(|unit| unit.visit_roots(&mut |root| census.reach(root.get(), path)));
    census.drain();
    census.describe()
}

impl Census<'_> {
    fn add_path(&mut self, parent: Option<usize>, step: Step) -> usize {
        self.paths.push(Path { parent, step, own: 0, total: 0 });
        self.paths.len() - 1
    }

    fn add_root(&mut self, description: String) -> usize {
        self.roots.push(description);
        self.add_path(None, Step::Root(self.roots.len() - 1))
    }

    fn count_statics(&mut self, classes: &[&'static Class]) {
        for &class in classes {
            for field in class.fields().iter().filter(|field| field.is_static() && field.kind == Kind::Reference) {
                let value: Obj = class.mirror().obj().field(field).typed().get();
                if !value.is_null() {
                    let path = self.add_root(format!("static {}.{}", simple_name(class), field.name));
                    self.reach(value, path);
                }
            }
        }
        self.drain();
    }

    fn reach(&mut self, object: Obj, path: usize) {
        if !object.is_null() && self.visited.claim(object.address()) {
            self.enqueue(object, path);
        }
    }

    fn enqueue(&mut self, object: Obj, path: usize) {
        if self.queue.len() < self.queue_limit {
            self.queue.push_back(Visit { object, path: path as u32, pieces: 0 });
        } else {
            self.postponed.claim(object.address());
            self.postponed_paths.set_word(object.address(), path as u64);
            self.postponed_count += 1;
        }
    }

    fn ancestry(&self, path: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(path), |&path| self.paths[path].parent)
    }

    fn next_path(&mut self, path: usize, step: Step) -> usize {
        if let Some(&next) = self.next_paths.get(&(path, step)) {
            return next;
        } else if self.next_paths.len() >= MAX_PATHS {
            return path;
        }
        // A field repeats if it comes again with no array between: a map in a map is no cycle, a tree's nodes are.
        let mut recent = self.ancestry(path).take_while(|&earlier| self.paths[earlier].step != Step::Element);
        let repeated = recent.find(|&earlier| self.paths[earlier].step == step);
        drop(recent);
        let too_deep = self.ancestry(path).count() >= MAX_DEPTH;
        let next = repeated.or(too_deep.then_some(path)).unwrap_or_else(|| self.add_path(Some(path), step));
        self.next_paths.insert((path, step), next);
        next
    }

    fn drain(&mut self) {
        self.empty_queue();
        while self.postponed_count > 0 {
            for mut rest in self.spaces.clone() {
                while let address = self.postponed.find(rest.clone(), true)
                    && address < rest.end
                {
                    rest.start = address + ALIGNMENT;
                    self.postponed.clear_range(address..rest.start);
                    self.postponed_count -= 1;
                    // SAFETY: the world has been stopped since `enqueue` set the object's bit.
                    self.enqueue(unsafe { Obj::at(address) }, self.postponed_paths.word(address) as usize);
                    self.empty_queue();
                }
            }
        }
    }

    fn empty_queue(&mut self) {
        while let Some(visit) = self.queue.pop_front() {
            let (object, path) = (visit.object, visit.path as usize);
            let class = object.class();
            let size = self.shapes.size(object, class);
            if visit.pieces == 0 {
                (self.meet)(object);
                self.paths[path].own += size;
                let tally = self.tallies.entry((path, class)).or_default();
                *tally = Tally { count: tally.count + 1, bytes: tally.bytes + size };
            }
            match class.element {
                Kind::Reference => self.scan_array(object, size, visit),
                _ => self.scan_instance(object, path),
            }
        }
    }

    fn scan_array(&mut self, array: Obj, size: usize, visit: Visit) {
        let (shapes, elements) = (self.shapes, self.next_path(visit.path as usize, Step::Element));
        for piece in visit.pieces as usize..size.div_ceil(ARRAY_PIECE) {
            if piece > visit.pieces as usize && self.queue.len() > self.queue_limit / 2 {
                return self.queue.push_back(Visit { pieces: piece as u32, ..visit });
            }
            let start = array.address() + piece * ARRAY_PIECE;
            shapes.for_each_slot_in(array, array.class(), &(start..start + ARRAY_PIECE), |slot| {
                self.reach(slot.get(), elements)
            });
        }
    }

    fn scan_instance(&mut self, object: Obj, path: usize) {
        let (class, shapes) = (object.class(), self.shapes);
        let is_weak = class.reference_strength.is_some_and(|strength| strength != Strength::Final);
        let referent = is_weak.then(|| object.slot(&known::REFERENCE_REFERENT));
        shapes.for_each_slot(object, class, |slot| {
            let target = slot.get();
            if !target.is_null() && Some(slot) != referent && !self.visited.is_set(target.address()) {
                let step = Step::Field(class, (slot.address() - object.address()) as u32);
                // A link to another object of the same class stays on the same path.
                let next = if target.class() == class { path } else { self.next_path(path, step) };
                self.reach(target, next);
            }
        });
    }

    /// The classes at the end of the chosen paths, those that take most room first.
    fn classes_where(&self, is_chosen: impl Fn(usize) -> bool) -> Vec<(&'static Class, Tally)> {
        let mut sums = FxHashMap::default();
        for (&(_, class), tally) in self.tallies.iter().filter(|((path, _), _)| is_chosen(*path)) {
            let (_, sum) = sums.entry(class.word()).or_insert((class, Tally::default()));
            *sum = Tally { count: sum.count + tally.count, bytes: sum.bytes + tally.bytes };
        }
        let mut sums: Vec<_> = sums.into_values().collect();
        sums.sort_by_key(|(class, sum)| (Reverse(sum.bytes), class.name));
        sums
    }

    fn describe(mut self) -> String {
        for path in (0..self.paths.len()).rev() {
            self.paths[path].total += self.paths[path].own;
            if let Some(parent) = self.paths[path].parent {
                self.paths[parent].total += self.paths[path].total;
            }
        }
        let live: usize = self.paths.iter().map(|path| path.own).sum();
        let amount = |bytes: usize| format!("({}, {}%)", size_text(bytes), bytes * 100 / live.max(1));
        let mut text = format!("The heap holds {} of live objects, mostly:\n", size_text(live));
        let classes = self.classes_where(|_| true);
        for (class, sum) in classes.iter().take(LISTED_CLASSES).filter(|(_, sum)| sum.bytes * 100 >= live) {
            let _ = writeln!(text, "\t{} {} {}", grouped(sum.count), type_name(class), amount(sum.bytes));
        }

        let heaviest_after = |parent| {
            (0..self.paths.len())
                .filter(|&path| self.paths[path].parent == parent)
                .max_by_key(|&path| self.paths[path].total)
        };
        let Some(mut end) = heaviest_after(None) else { return text };
        while let Some(next) =
            heaviest_after(Some(end)).filter(|&next| self.paths[next].total * 2 > self.paths[end].total)
        {
            end = next;
        }
        let mut chain: Vec<String> =
            self.ancestry(end).filter_map(|path| self.step_text(self.paths[path].step)).collect();
        chain.reverse();
        if let Some((class, sum)) = self.classes_where(|path| path == end).first() {
            chain.push(format!("{} {} {}", grouped(sum.count), simple_name(class), amount(self.paths[end].total)));
        }
        let _ = writeln!(text, "The most is held through:\n\t{}", chain.join(" -> "));
        text
    }

    fn step_text(&self, step: Step) -> Option<String> {
        match step {
            Step::Root(index) => Some(self.roots[index].clone()),
            Step::Element => None,
            Step::Field(class, offset) => {
                let field = class
                    .ancestry()
                    .flat_map(Class::fields)
                    .find(|field| !field.is_static() && field.offset == offset)?;
                Some(format!("{}.{}", simple_name(field.class), field.name))
            }
        }
    }
}

/// `java.lang.String[]`
fn type_name(class: &Class) -> String {
    class.component.map_or_else(|| class.to_string(), |component| type_name(component) + "[]")
}

fn simple_name(class: &Class) -> String {
    let name = type_name(class);
    name.rsplit('.').next().unwrap_or(&name).to_owned()
}

fn size_text(bytes: usize) -> String {
    if bytes < MIB { format!("{} KB", bytes.div_ceil(KIB)) } else { format!("{:.1} MB", bytes as f64 / MIB as f64) }
}

/// `412,000`
pub fn grouped(number: usize) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}
