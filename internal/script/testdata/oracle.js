// Runs functions on V8 for the Go tests. It reads [{Code, Documents}] and prints,
// for each document, the {Logs, Calls, Docs, Failure} of one invocation.
'use strict';
const fs = require('node:fs');
const util = require('node:util');
const vm = require('node:vm');

// This runs inside each function's own context, so that its values belong there.
function prepare(isNativeError) {
    const { parse, stringify } = JSON;
    let seen;
    const binding = alias => {
        const call = (verb, key) => (seen.Calls ??= []).push(`${verb} ${alias} ${key}`);
        return new Proxy({}, {
            get(_, key) {
                call('get', key);
                return seen.Docs.has(key) ? parse(seen.Docs.get(key)) : undefined;
            },
            set(_, key, value) {
                const text = stringify(value);
                if (text === undefined) throw `EventingError: Invalid data type for value - "${typeof value}" is not a valid type`;
                call('set', key);
                return seen.Docs.set(key, text);
            },
        });
    };
    const log = function (...values) {
        const text = values.map(value => stringify(isNativeError(value) ? String(value) : value) + ' ').join('');
        (seen.Logs ??= []).push(text);
    };
    Object.assign(globalThis, { src: binding('src'), dst: binding('dst'), log });
    return (document, meta) => {
        seen = { Docs: new Map() };
        try {
            globalThis.OnUpdate(parse(document), parse(meta));
        } catch (thrown) {
            seen.Failure = String(thrown);
        }
        return seen;
    };
}

const outcomes = JSON.parse(fs.readFileSync(0, 'utf8')).map(({ Code, Documents, Meta }) => {
    const context = vm.createContext();
    const run = vm.runInContext(`(${prepare})`, context)(util.types.isNativeError);
    vm.runInContext(`'use strict';\n${Code}`, context, { filename: 'test.js', lineOffset: -1 });
    return Documents.map(document => {
        const { Logs, Calls, Docs, Failure } = run(document, Meta || '{}');
        return { Logs: Logs && [...Logs], Calls: Calls && [...Calls], Docs: Object.fromEntries(Docs), Failure };
    });
});
process.stdout.write(JSON.stringify(outcomes));
