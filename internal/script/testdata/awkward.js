/* Each comment at the start of a line names the body of an OnUpdate. */
// bodies without braces
if (doc.a) log(1); else log(2);
if (!doc.a) log(3); else if (doc.a > 5) log(4); else log(5)
if (doc.a) if (!doc.a) log(6); else log(7);
for (var i = 0; i < 2; i++) log(i);
while (i--) log(i);
do log(i++); while (i < 2)
for (var k in doc) log(k);
for (const v of doc.list) if (v == 2) continue; else log(v);
for (;;) break;
for (; i < 5; i++);
while (false) log("never");
if (true) ; else log("never");
// labels
outer: for (let i = 0; i < 3; i++) inner: for (const j of doc.list) { if (j == 2) continue outer; if (i == 2) break outer; log(i, j); }
a: b: while (true) { log("once"); break a; }
block: { log("in"); if (doc.a) break block; log("never"); }
var n = 0;
again: do { if (++n < 3) continue again; log(n); } while (n < 3);
if (doc.a) lone: for (var q of doc.list) { if (q < 3) continue lone; log(q); }
plain: log("labelled");
test: if (doc.a) break test; else log("never");
// switch
for (const v of [0, 1, 2, 3, 4]) switch (v) {
  case 0: let x = "zero"; log(x, hoisted());
  case 1: log("fell"); break;
  default: log("default");
  case 3: function hoisted() { return v; } const y = () => v; log(y()); continue;
  case 4: { let x = "inner"; log(x); }
}
switch (doc.a) {}
switch (doc.a) { case (() => 1)(): case 2: log("empty case"); }
// dead zone in a switch throws
switch (doc.a) { case 0: let x = 1; case 1: log(x); }
// dead zones
try { log(early); } catch (e) { log(e.message); }
try { typeof early; } catch (e) { log(e.name); }
try { early = 1; } catch (e) { log(e.name); }
const peek = () => early;
let early = 2;
try { new Late(); } catch (e) { log(e.name); }
class Late {}
try { for (const z of [z]) log(z); } catch (e) { log(e.name); }
for (let i = 0; i < 2; i++) { try { log(inner); } catch (e) { log(e.name); } let inner = i; }
log(peek());
// dead zone throws
log(x);
let x;
// constant throws
const c = 1;
c = 2;
// shadowed names
let x = 1, value = 9, step = 8, scope = 7;
{ let x = 2; { const x = 3; log(x); } log(x); }
for (let x = 4; x < 5; x++) { let x = 5; log(x); }
try { throw 6; } catch (x) { log(x); { let x = 7; log(x); } }
(function (x) { var x; log(x); })(8);
(function x() { log(typeof x); })();
(function (undefined, Object, log2) { log(undefined, Object); })(1, 2);
{ let doc = "mine", meta = "too"; log(doc, meta); }
log(x, value, step, scope);
// closures in loops
const fs = [];
for (let i = 0, first = () => i; i < 3; i++) fs.push(() => i, first);
for (let i = 0; fs.push(() => i), i < 2; fs.push(() => i), i++) continue;
for (var j = 0; j < 2; j++) fs.push(() => j);
for (const [k, {v = k}] of [["a", {}], ["b", {v: 1}]]) fs.push(() => v);
for (let k in doc) fs.push(() => k);
log(fs.map(f => f()));
// arrows
const object = () => ({a: 1}), curry = a => b => c => a + b + c, comma = () => (1, 2), text = () => "use strict";
log(object(), curry(1)(2)(3), comma(), text(), doc.list.map(x => x * 2), (() => {})());
log((function () { return (() => arguments[0] + this.n)(); }).call({n: 1}, 2));
log(((a, b = () => a, ...rest) => [b(), rest])(1, undefined, 3));
// names and text of functions
const arrow = x => x + 1, plain = function (a, b) { return a; }, Class = class { method() { return 1; } };
let later; later = () => {};
log(arrow.name, plain.name, plain.length, Class.name, later.name, String(arrow), String(plain), String(Class), String(OnUpdate).length);
// classes
class A { #secret = 1; static count = 0; field = () => this.#secret; other = this.field() + 1;
  static { var local = 5; A.count = local; }
  constructor(n) { this.n = n; log(new.target.name); }
  get twice() { log("getter"); return this.n * 2; }
  set twice(v) { this.n = v / 2; }
  #hidden() { return "hidden"; }
  ["com" + (() => "puted")()]() { return this.#hidden(); }
  static make() { return new this(1); } }
class B extends A { constructor() { const before = 3; try { this.n; } catch (e) { log(e.name); } super(before); this.twice = 10; }
  computed() { return super.computed() + (() => super.twice)(); } }
class C extends (class { constructor() { return {own: true}; } }) {}
class D extends A { constructor() { (() => super(7))(); return; } }
const b = new B();
log(b.twice, b.other, b.computed(), A.count, A.make().n, new C(), new D().n);
// derived constructor throws
class A {}
class B extends A { constructor() { this.x = 1; } }
new B();
// generators
function* count(n) { try { for (let i = 0; i < n; i++) { const got = yield i; log(got); } return "end"; } finally { log("closed"); } }
function* both() { const r = yield* count(2); yield r; }
log([...both()]);
const g = count(5);
log(g.next(), g.next("x"), (() => g.return(9))(), g.next());
for (const v of count(3)) if (v == 1) break;
const h = count(2); h.next();
try { h.throw(new Error("in")); } catch (e) { log(e.message); }
// promises
async function slow(x) { log("start", x); const y = await x; log("got", y); for (const v of [1, 2]) log(await v); return y + 1; }
(async () => log(await slow(1) + await slow(2)))();
Promise.resolve().then(() => log("then")).then(() => { throw 1; }).catch(e => log(e));
log("end");
// directives
function strict() { "other"; 'use strict'; return this === undefined; }
function late() { log(1); "use strict"; return this === undefined; }
function only() { "use strict" }
const arrow = () => { "use strict"; try { undeclared = 1; } catch (e) { return e.name; } };
log(strict(), late(), only(), arrow(), (function () { return this === undefined; })());
// try and finally
function f(n) { try { if (n) return "try"; throw n; } catch { return "catch"; } finally { log("finally"); } }
function g() { try { return 1; } finally { return 2; } }
function h() { for (const v of doc.list) { try { throw v; } finally { if (v < 3) continue; break; } } return "swallowed"; }
try { throw {a: 1, b: [2]}; } catch ({a, b: [c], d = () => a}) { let e = d(); log(a, c, e); }
try { throw 1; } catch (e) { var e = 2; log(e); }
log(f(1), f(0), g(), h(), e);
// hoisting
log(before(), typeof v, v);
function before() { return after(); }
var v = 1;
{ log(inBlock()); function inBlock() { return "block"; } }
return;
function after() { return "after"; }
var never;
// parameters
function f(a, b = a + 1, {c, d: [e] = [b], ...others} = {}, ...rest) { var a; let z = a; return [z, b, c, e, others, rest, arguments.length]; }
function g(a, peek = () => a) { var a = 2; return [a, peek()]; }
function h(first = second, second) { return first; }
function self(a = this.n, b = () => this.n) { return a + b(); }
try { h(); } catch (e) { log(e.name); }
log(f(1), f(1, 2, {c: 3, d: [4], x: 5}, 6), g(1), h(1), self.call({n: 2}));
// destructuring and spread
const {a, missing = () => 1, list: [first, , third, ...none], ...rest} = doc;
let p, q; [p, q = 5] = [a]; ({a: p} = {a: 9});
log(a, missing(), first, third, none, rest, p, q, Math.max(...doc.list));
// semicolons left out
let a = 1
let b = a
++b
const c = [1, 2]
;[a, b] = [b, a]
function f() { return
  1 }
log(a, b, c, f())
// templates and chains
const tag = (parts, ...values) => parts.raw.join("|") + values.map(v => typeof v);
log(tag`a${() => 1}b${doc.a}`, `${`${(() => { return "in"; })()}`}`, doc.no?.deep.er, doc.list?.map?.(x => x), doc.no?.(() => 1) ?? "none");
tag`alone`;
// getters and proxies are left alone
let reads = 0;
const o = {get value() { return ++reads; }, toString() { reads++; return "o"; }, toJSON() { reads++; }};
const p = new Proxy({}, {get() { return ++reads; }, ownKeys() { reads++; return []; }, getPrototypeOf() { reads++; return null; }});
const m = new Map([[o, p]]), s = new Set([o]), heir = Object.create(p), error = new Error("e");
error.toString = () => ++reads;
log(reads);
log(reads);
// odd values
const cyclic = {}, symbol = Symbol("s"), big = 10n ** 30n, date = new Date(0), bad = new Date(NaN), bytes = new Uint8Array(3), buffer = bytes.buffer;
cyclic.self = cyclic;
const holes = [, 1], bare = Object.create(null), regexp = /a/g, lone = "\ud800", boxed = new String("ab"), binding = dst, promise = Promise.resolve();
regexp.test("aa");
log(regexp.lastIndex, String(big));
// exact numbers
const id = doc.id, copy = {...doc};
dst.one = {id}; dst.two = copy; dst.three = doc;
doc.a++;
dst[meta.id] = doc;
// direct eval
var x = 1; let y = 2;
{ let y = 3; log(eval("x + y"), eval("if (x) 5; else 6"), (0, eval)("typeof y")); }
log(new Function("a", "return a + 1")(1));
// recursion
const fib = n => n < 2 ? n : fib(n - 1) + fib(n - 2);
log(fib(5), doc.list.slice().sort((a, b) => b - a), "ab".replace(/./g, c => c + c));
// debugger statements
debugger;
if (doc.a) debugger; else debugger;
label: debugger
log("after");
// stacks
function inner() { return new Error("here").stack; }
const arrow = () => inner();
try { doc.no.thing; } catch (e) { log(e.message, e.stack); }
try { doc.a(); } catch (e) { log(e.message); }
try { for (const x of doc.a) ; } catch (e) { log(e.message); }
log(arrow(), new KVError("k").stack);
// nested call throws
function inner(o) {
  const x = 1;
  return o.no.thing;
}
try { [doc].forEach(d => inner(d)); } finally { log("finally"); }
// value throws
for (let i = 0; i < 3; i++)
  if (i == 2) throw {code: i};
// test of a loop throws
let o = {next: {}};
do { o = o.next; } while (o.next.next);
// unknown name throws
log(1);
nowhere;
// pattern throws
log(1);
const {x} = doc.missing;
// query throws
if (!doc.a) SELECT a
  FROM b WHERE c = $doc; else null.x;
// sloppy arguments
function f(a, b) { a = 5; arguments[1] = 6; return [arguments[0], b]; }
function twice(a, a) { return a; }
function own(arguments) { return arguments; }
function declared() { var arguments; return arguments.length; }
log(f(1, 2), twice(1, 2), own(3), declared(1), (function () { return typeof this; }).call(1));
// sloppy with
var a = "outer";
with (doc) log(a);
with ({b: 2}) { var b = 3; log(b, (() => b)()); }
log(b);
// sloppy functions
if (doc.a) function chosen() { return 1; }
label: function labelled() { return 2; }
for (var k = 1 in {}) ;
log(typeof chosen, labelled(), k);
// sloppy names
var eval = x => "mine", yield = 1, static = 2, await = 3;
created = 4;
log(eval("1"), yield, static, await, created, delete created);
// sloppy eval declares
eval("var made = 1");
{ let block = 2; eval("var more = block"); }
log(made, more);
