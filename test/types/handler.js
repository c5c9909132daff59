// Uses millrace.d.ts as a handler would. It is type-checked, never run.

/** @type {Millrace.OnUpdate<Order>} */
function OnUpdate(doc, meta, xattrs) {
    orders[meta.id] = { total: doc.total * (rates[xattrs.currency] ?? 1) };
    log(meta.event_id.length, meta.operation === "insert", meta.expiry_date?.getTime(), meta.keyspace.scope_name);

    const found = couchbase.get(orders, meta, { cache: true });
    if (found.success) {
        const replaced = couchbase.replace(orders, found.meta, found.doc, { self_recursion: true });
        if (!replaced.success && replaced.error.cas_mismatch) return;
    } else if (found.error.key_not_found) {
        couchbase.insert(orders, { id: meta.id, expiry_date: new Date() }, doc);
    }
    log(couchbase.upsert(orders, meta, doc).meta.cas);

    const counted = couchbase.increment(counters, { id: "orders" });
    if (counted.success) log(counted.doc.count + 1);
    couchbase.mutateIn(orders, meta, [couchbase.MutateInSpec.arrayAppend("tags", "seen", { create_path: true })]);
    const parts = couchbase.lookupIn(orders, meta, [couchbase.LookupInSpec.get("audit", { xattrs: true })]);
    if (parts.success && parts.doc[0].success) log(parts.doc[0].value);

    try {
        const response = curl("PATCH", billing, { path: meta.id, body: doc, headers: { "Idempotency-Key": meta.event_id } });
        log(response.status, response.body.id, crc64(doc), couchbase.base64Float32ArrayEncode([1, 2.5]));
    } catch (e) {
        if (e instanceof KVError && typeof e.message === "object") log(e.message.code);
        if (e instanceof CurlError) throw new EventingError(e.stack);
    }
}

/** @type {Millrace.OnDelete} */
function OnDelete(meta, options) {
    if (options.expired) delete orders[meta.id];
    if (!cancelTimer(remind, meta.id)) log(createTimer(sweep, new Date(), null).length);
    createTimer(remind, new Date(), meta.id, { total: 1 });
}

/** @param {Order} order */
function remind(order) {
    log(order.total);
}

function sweep() {}

/** @type {Millrace.OnDeploy} */
function OnDeploy(action) {
    if (action.reason === "Resume" && action.delay < 1000) return;
    const rows = N1QL("SELECT total FROM shop WHERE total > $least", { least: 1 }, { consistency: "request" });
    for (const row of rows) log(row.total);
    rows.close();
    log(new N1qlQuery("SELECT 1").execQuery().length, [...couchbase.analyticsQuery("SELECT $1", [1])]);

    const search = couchbase.SearchQuery;
    const query = search.conjuncts(search.match("tea").field("name").fuzziness(1)).and(search.numericRange().min(1, false));
    for (const hit of couchbase.searchQuery("products", query, { size: 10 })) log(hit.id);
}

/** @param {Millrace.Meta} meta */
function mistakes(meta) {
    // @ts-expect-error: there is no doc until success has been tested
    couchbase.get(orders, meta).doc;
    const inserted = couchbase.insert(orders, meta, { total: 1 });
    // @ts-expect-error: insert never sets this flag
    inserted.error?.cas_mismatch;
    // @ts-expect-error: the document may be missing
    orders[meta.id].total;
    // @ts-expect-error: not an Order
    couchbase.upsert(orders, meta, { total: "1" });
    // @ts-expect-error: the binding is read-only
    rates.EUR = 1;
    // @ts-expect-error: the binding is read-only
    couchbase.delete(rates, meta);
    // @ts-expect-error: a CAS is a string
    couchbase.delete(orders, { id: "a", cas: 1 });
    // @ts-expect-error: the wrong kind of spec
    couchbase.mutateIn(orders, meta, [couchbase.LookupInSpec.get("total")]);
    // @ts-expect-error: not a URL binding
    curl("GET", orders);
    // @ts-expect-error: no such method
    curl("TRACE", billing);
    // @ts-expect-error: an expiry is a delete
    meta.operation === "expire";
    // @ts-expect-error: rows are not an array
    N1QL("SELECT 1").length;
    // @ts-expect-error: a query string names its own fields
    couchbase.SearchQuery.queryString("tea").field("name");
    // @ts-expect-error: a time is a Date
    createTimer(sweep, Date.now(), null);
    // @ts-expect-error: the reference cannot be left out
    createTimer(sweep, new Date());
    // @ts-expect-error: the callback needs its context
    createTimer(remind, new Date(), null);
    // @ts-expect-error: not an Order
    createTimer(remind, new Date(), null, { total: "1" });
    // @ts-expect-error: a reference is a string
    cancelTimer(remind, 1);
    // @ts-expect-error: there is no event loop
    setTimeout(log, 1);
}
