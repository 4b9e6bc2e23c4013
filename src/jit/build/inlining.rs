//! Whether to inline a call, and doing so.

use super::plan::Plan;
use super::profile::Profile;
use super::tape::Answer;
use super::{Builder, Effort, Halt, Outcome};
use crate::jit::events::Decision;
use crate::jit::ir::{Emit, Facts, Op, SiteId, Value};
use bromo_runtime::interpreter;
use bromo_runtime::object::versions::Reserved;
use bromo_runtime::object::{Body, Class, Code, Hints, Method};
use bromo_runtime::options::{self, CommandKind};
use std::rc::Rc;

// Methods are measured in the instructions of their plans, and graphs in nodes.
/// No larger than the call that it replaces.
const TRIVIAL_SIZE: usize = 6;
const SMALL_SIZE: usize = 16;
const HOT_SIZE: usize = 64;
const VERY_HOT_SIZE: usize = 160;
/// In instructions of any kind. Planning a longer method would cost more than it is likely to gain.
const LONGEST_CALLEE: usize = 4 * VERY_HOT_SIZE;
/// These are heats.
const VERY_COLD: f32 = COLD / 10.0;
const COLD: f32 = 0.01;
const HOT: f32 = 0.15;
const VERY_HOT: f32 = 2.0;
/// That of a call which earlier code was seen to make millions of times a second.
const MEASURED_HOT: f32 = 1e6;
/// Past these sizes a graph takes only very hot calls, then only trivial ones, then none.
const ROOMY_GRAPH: usize = 1200;
const LARGE_GRAPH: usize = 3000;
const LARGEST_GRAPH: usize = 12_000;
/// Calls that were measured to be hot have more room.
const LARGE_MEASURED_GRAPH: usize = 4500;
/// A callee whose own graph came to more than this gains little from a copy.
const LARGE_CALLEE: usize = 400;
/// The same for a very hot call, or one whose arguments tell much.
const VERY_LARGE_CALLEE: usize = 1000;
/// In a hurry, these stand for [`HOT_SIZE`], [`ROOMY_GRAPH`] and [`LARGE_CALLEE`], but at a very hot call.
const HURRIED_SIZE: usize = 24;
const HURRIED_GRAPH: usize = 200;
const HURRIED_CALLEE: usize = 50;
const DEEPEST: usize = 16;
const DEEPEST_TRIVIAL: usize = 2 * DEEPEST;
/// Method handles nest many small forms.
const DEEPEST_FORCED: usize = 100;
/// How often a method may be inlined into itself; one time fewer if its arguments tell nothing.
const MOST_RECURSION: usize = 3;

type Verdict = Result<&'static str, &'static str>;

impl Builder {
    pub(super) fn try_inline(
        &mut self,
        method: &'static Method,
        args: &[Value],
        guarded: Option<&'static Class>,
        outcomes: &mut Vec<Outcome>,
    ) -> bool {
        let site = self.site();
        let (code, plan) = match self.ask(|builder| builder.decide(method, args, guarded, site)) {
            Answer::Yes if let Some(callee) = self.callee(method) => callee,
            Answer::Watch => {
                self.watch_call();
                return false;
            }
            _ => return false,
        };
        self.dependencies.inlined.push(code);
        // Inside a call that the profile underrates, frequencies are low by as much.
        let usual_frequency = self.frame().usual_frequency.min(self.here.frequency / self.heat().min(1.0));
        self.push_frame(code, plan, Some(site));
        if usual_frequency > 0.0 {
            self.frame_mut().usual_frequency = usual_frequency;
        }
        (0..).zip(args).for_each(|(register, &arg)| self.set(register, arg));
        // A test of the receiver's class may be all that says that it is one of the callee's.
        if !method.is_static() && !self.graph.shows(args[0], Facts::instance_or_null(method.class)) {
            self.set(0, self.as_tested(args[0]));
        }
        self.run();
        let Some(callee) = self.frames.pop() else { return true };
        outcomes.extend(callee.returns);
        for (path, exception) in callee.throws {
            self.aside(Some(path), |builder| builder.unwind(exception));
        }
        true
    }

    fn decide(
        &mut self,
        method: &'static Method,
        args: &[Value],
        guarded: Option<&'static Class>,
        site: SiteId,
    ) -> Answer {
        let code = self.inlinable_code(method);
        let verdict = code.and_then(|code| self.weigh(code, args, self.heat()));
        self.graph.report(site, || match verdict {
            Ok(reason) => Decision::Inlined { callee: method, receiver: guarded, reason },
            Err(reason) => Decision::NotInlined { callee: method, receivers: Vec::from_iter(guarded), reason },
        });
        let has_never_run = method.body == Body::Bytecode && method.code.get().is_none();
        match verdict {
            Ok(_) => Answer::Yes,
            _ if has_never_run || code.is_ok_and(|code| self.weigh(code, args, MEASURED_HOT).is_ok()) => Answer::Watch,
            _ => Answer::No,
        }
    }

    /// Of a method that is to be inlined.
    fn callee(&mut self, method: &'static Method) -> Option<(&'static Code, Rc<Plan>)> {
        let Some(code) = interpreter::translated(method).and_then(|_| self.inlinable_code(method).ok()) else {
            self.tape.halt(Halt::Uninitialized);
            return None;
        };
        if self.taped_profiles.insert(code) {
            let profile = self.taped_profile(code, |builder| builder.plan(code, Profile::of).profile.clone())?;
            return Some((code, self.plan(code, |_| profile)));
        }
        Some((code, self.plan(code, Profile::of)))
    }

    /// Whether a call that is made on this share of the current path's runs is hot, and would be inlined.
    pub(super) fn is_worth_a_test(&mut self, method: &'static Method, args: &[Value], share: f32) -> bool {
        let heat = self.heat() * share;
        let least = if self.terms.is_hurried { VERY_HOT } else { HOT };
        heat >= least && self.inlinable_code(method).and_then(|code| self.weigh(code, args, heat)).is_ok()
    }

    /// Has the code sample the current call, in case it is hotter than it seems.
    pub(super) fn watch_call(&mut self) {
        if self.terms.watches_calls {
            let site = self.site();
            self.graph.watched_calls.insert(site);
        }
    }

    /// The current call's frequency against that of the whole method's work.
    fn heat(&self) -> f32 {
        let heat = self.here.frequency / self.frame().usual_frequency;
        // The measurement does not tell apart the copies of an inlined call.
        let measured = self.terms.hot_call(self.code().method, self.frame().pc);
        if measured.is_some_and(|call| call.is_underrated || heat >= VERY_COLD) { MEASURED_HOT } else { heat }
    }

    fn plan(&mut self, code: &'static Code, profile: impl FnOnce(&Code) -> Profile) -> Rc<Plan> {
        let make = || {
            self.dependencies.reserved.push(Reserved::new(code));
            Rc::new(Plan::new(code, None, &self.terms, profile(code)))
        };
        self.plans.entry(code).or_insert_with(make).clone()
    }

    fn inlinable_code(&self, method: &'static Method) -> Result<&'static Code, &'static str> {
        let jit = &options::get().jit;
        if method.body != Body::Bytecode {
            return Err("it has no bytecode");
        } else if !jit.may_compile(method.full_name()) || jit.has_command(CommandKind::DontInline, method.full_name()) {
            return Err("a compile command forbids it");
        } else if method.hints.contains(Hints::DONT_INLINE) {
            return Err("the JDK marks it not to be");
        } else if method.hints.contains(Hints::CHANGES_THREAD) && !self.changes_thread() {
            return Err("it changes the current thread");
        }
        let code = method.code.get().ok_or("it has never run")?;
        if code.is_armed() {
            return Err("a debugger watches it");
        }
        if code.counts_locks { Err("its monitors are not nested") } else { Ok(code) }
    }

    fn weigh(&mut self, code: &'static Code, args: &[Value], heat: f32) -> Verdict {
        let (method, nodes) = (code.method, self.graph.weight());
        if nodes > LARGEST_GRAPH || self.frames.len() > DEEPEST_FORCED {
            return Err("the compilation is too large already");
        }
        let is_plumbing = |method: &Method| method.hints.intersects(Hints::FORCE_INLINE | Hints::HIDDEN);
        let recursion = self.frames.iter().filter(|frame| frame.code.method == method).count();
        if options::get().jit.has_command(CommandKind::Inline, method.full_name()) && recursion == 0 {
            return Ok("a compile command asks for it");
        }
        let has_constant_first = args.first().is_some_and(|&first| self.graph.object(first).is_some());
        if method.hints.contains(Hints::FORCE_INLINE) && (heat >= COLD || has_constant_first) {
            return Ok("the JDK marks it to be");
        }
        if code.length_without_probes(0..code.instructions.len() as _) > LONGEST_CALLEE {
            return Err("it is too large");
        }
        let plan = self.plan(code, Profile::of);
        let depth = self.frames.iter().filter(|frame| !is_plumbing(frame.code.method)).count();
        if plan.size <= TRIVIAL_SIZE && recursion < 2 && depth <= DEEPEST_TRIVIAL && heat >= VERY_COLD {
            return Ok("it is trivial");
        }
        if self.terms.effort > Effort::Full {
            return Err("the caller has too many values alive at once");
        }
        let has_lambda = args.iter().any(|&arg| self.facts(arg).exact_class().is_some_and(|class| class.is_hidden));
        let is_informed = has_lambda || args.iter().any(|&arg| self.is_new_or_constant(arg));
        let is_hurried = self.terms.is_hurried && heat < VERY_HOT && !has_lambda;
        let allowed = match heat * if is_informed { 2.0 } else { 1.0 } {
            ..COLD => return Err("the call is rarely made"),
            ..HOT => SMALL_SIZE,
            _ if is_hurried => HURRIED_SIZE,
            ..VERY_HOT if !is_informed => HOT_SIZE,
            _ => VERY_HOT_SIZE,
        };
        // New objects as arguments do not keep a method's copies of itself from multiplying.
        let is_recursive = !has_lambda && calls_itself(code, &plan);
        let is_recursive_root = recursion > 0 && (!is_informed || is_recursive);
        // Such a method does its work further down, in its own code.
        let starts_recursion = recursion == 0 && is_recursive && plan.size > SMALL_SIZE;
        let largest_callee = match is_informed {
            _ if has_lambda || recursion > 0 => usize::MAX,
            _ if is_hurried => HURRIED_CALLEE,
            false if heat < VERY_HOT => LARGE_CALLEE,
            _ => VERY_LARGE_CALLEE,
        };
        let roomy = if is_hurried { HURRIED_GRAPH } else { ROOMY_GRAPH };
        let room = if heat >= MEASURED_HOT { LARGE_MEASURED_GRAPH } else { LARGE_GRAPH };
        if depth > DEEPEST {
            Err("the calls are nested too deeply")
        } else if is_recursive_root
            && (plan.peak > 1.0 || recursion >= MOST_RECURSION || plan.size * (1 << recursion) > HOT_SIZE)
            || recursion > MOST_RECURSION
            || starts_recursion
        {
            Err("it is recursive")
        } else if plan.size > allowed {
            Err(if allowed == VERY_HOT_SIZE { "it is too large" } else { "it is too large for how often it is called" })
        } else if nodes > room || nodes > roomy && heat < VERY_HOT && plan.size > SMALL_SIZE {
            Err("the compilation is too large already")
        } else if self.terms.nodes_when_compiled.is_some_and(|nodes| nodes(code) > largest_callee) {
            Err("it is already compiled into a large method")
        } else if self.terms.hot_call(self.code().method, self.frame().pc).is_some() {
            Ok("the call was measured again, and is hot")
        } else {
            Ok(if allowed == SMALL_SIZE { "it is small" } else { "the call is hot" })
        }
    }

    /// A callee that is given new objects, constants or lambdas shrinks, and may save their allocation.
    fn is_new_or_constant(&self, arg: Value) -> bool {
        matches!(self.graph[self.likely_value(arg)].op, Op::New(_) | Op::Box(_) | Op::Object(_))
    }
}

fn calls_itself(code: &Code, plan: &Plan) -> bool {
    let mut sites = plan.blocks.iter().flat_map(|block| block.pcs.clone()).filter_map(|pc| code.call_site(pc));
    sites.any(|site| {
        site.method == code.method
            && (!site.selects || site.method.not_overridden.holds() && !site.method.class.is_interface())
    })
}
