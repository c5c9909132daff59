// Types of the handler language, for editors. docs/javascript.md shows the set-up.

/// <reference lib="es2023" />

declare namespace Millrace {
    // Entry points

    /** Runs for each new or changed document. A binary one is an ArrayBuffer. */
    type OnUpdate<Doc = any> = (doc: Doc, meta: Meta, xattrs: Record<string, any>) => void;
    /** Runs for each deleted or expired document. */
    type OnDelete = (meta: Meta, options: DeleteOptions) => void;
    /** Runs once before any event. If it throws, the function stays as it was. */
    type OnDeploy = (action: DeployAction) => void;

    interface Meta {
        /** The document's key. */
        id: string;
        /** The version, in decimal. */
        cas: string;
        flags: number;
        /** The vBucket. */
        vb: number;
        /** The change's sequence number in its vBucket. */
        seq: number;
        datatype: "json" | "binary";
        /** Unix seconds, or 0 for none. */
        expiration: number;
        keyspace: Keyspace;
        /** The collection's id. */
        cid: number;
        /** The same each time that this change is delivered, so it can be an idempotency key. */
        event_id: string;
        /** Exact for a table. On Couchbase, a new document is often an "update". */
        operation: "insert" | "update" | "delete";
        /** The old row of an update or a delete, if its table has REPLICA IDENTITY FULL. */
        before?: any;
        /** Large columns that the update did not change. They were read from the table, and may be newer. */
        reread?: string[];
        /** Such columns that could no longer be read. The document lacks them. */
        missing?: string[];
        /** Present only if the document expires. */
        expiry_date?: Date;
    }

    interface Keyspace {
        bucket_name: string;
        scope_name: string;
        collection_name: string;
    }

    interface DeleteOptions {
        expired: boolean;
    }

    interface DeployAction {
        reason: "Deploy" | "Resume";
        /** Milliseconds since the pause; 0 on a deploy. */
        delay: number;
    }

    // Bindings. Their toStringTag exists only here, to tell the kinds apart.

    /** A bucket binding with access "r". A missing key reads as undefined. */
    interface ReadOnlyBucket<Doc = any> {
        readonly [key: string]: Doc | undefined;
        readonly [Symbol.toStringTag]: "r" | "rw";
    }

    /** A bucket binding with access "rw". Assigning writes a document and clears its expiry. */
    interface Bucket<Doc = any> {
        [key: string]: Doc | undefined;
        readonly [Symbol.toStringTag]: "rw";
    }

    /** A URL binding, for curl. */
    interface Url {
        readonly [Symbol.toStringTag]: "url";
    }

    // Accessors

    /** Names a document. An event's own meta will do. */
    interface Target {
        id: string;
        /** Makes replace, delete and mutateIn fail if the document has another version. */
        cas?: string;
        /** Without it, a write clears the expiry. */
        expiry_date?: Date;
        /** Fills in each * of a wildcard binding. */
        keyspace?: Partial<Keyspace>;
    }

    interface WrittenMeta {
        id: string;
        cas: string;
        expiry_date?: Date;
    }

    interface ReadMeta extends WrittenMeta {
        datatype: "json" | "binary";
    }

    type Success<Fields> = Fields & { success: true; error?: undefined };

    /** One of the flags is set. Any other failure throws KVError. */
    interface Failure<Flag extends string> {
        success: false;
        error: { code: number; name: string; desc: string } & { [flag in Flag]?: true };
    }

    type Written = Success<{ meta: WrittenMeta }>;
    type Counted = Success<{ doc: { count: number }; meta: WrittenMeta }> | Failure<"not_number" | "cas_mismatch">;
    type LookedUp = { success: true; value: any } | { success: false; value?: undefined };

    interface WriteOptions {
        /** Lets this function see its own write to its source. */
        self_recursion?: boolean;
    }

    interface PathOptions {
        /** The path is in an extended attribute, not in the body. */
        xattrs?: boolean;
    }

    interface EditOptions extends PathOptions {
        /** Creates missing parents. */
        create_path?: boolean;
    }

    interface LookupSpec {
        spec_type: 1;
        path: string;
        options?: PathOptions;
    }

    interface MutateSpec {
        spec_type: 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8;
        path: string;
        /** JSON text. */
        value: string | undefined;
        options?: EditOptions;
    }

    interface LookupInSpec {
        get(path: string, options?: PathOptions): LookupSpec;
    }

    interface MutateInSpec {
        /** Fails if the path exists. */
        insert(path: string, value: unknown, options?: EditOptions): MutateSpec;
        upsert(path: string, value: unknown, options?: EditOptions): MutateSpec;
        /** Fails if the path is missing. */
        replace(path: string, value: unknown, options?: PathOptions): MutateSpec;
        remove(path: string, options?: PathOptions): MutateSpec;
        /** Adds one item, even if the value is an array. */
        arrayAppend(path: string, value: unknown, options?: EditOptions): MutateSpec;
        arrayPrepend(path: string, value: unknown, options?: EditOptions): MutateSpec;
        /** The path ends with the index, as in "tags[2]". */
        arrayInsert(path: string, value: unknown, options?: PathOptions): MutateSpec;
        /** Fails if the array has the value already. */
        arrayAddUnique(path: string, value: unknown, options?: EditOptions): MutateSpec;
    }

    // curl

    type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE" | "HEAD";

    interface CurlRequest {
        /** Appended to the binding's URL. */
        path?: string;
        params?: Record<string, unknown> | string;
        headers?: Record<string, string>;
        /** By default a string is sent as text, an ArrayBuffer as binary, and an object as JSON. */
        body?: string | object;
        encoding?: "TEXT" | "JSON" | "FORM" | "BINARY";
        /** False returns a 3xx response rather than following it. */
        redirect?: boolean;
        /** Whole seconds. */
        timeout?: number;
        url_encode_version?: "6.6.2" | "7.1.0" | "7.2.0";
    }

    interface CurlResponse {
        status: number;
        headers: Record<string, string>;
        /** By media type: parsed JSON, a string, a form's fields or an ArrayBuffer. Null if empty. */
        body: any;
    }

    // Queries

    /** An array for $1, $2…, or an object for $name. */
    type QueryParameters = unknown[] | Record<string, unknown>;
    /** "request" waits until the indexes have every earlier write. */
    type Consistency = "none" | "request";

    interface AnalyticsOptions {
        consistency?: Consistency;
        clientContextId?: string;
    }

    interface QueryOptions extends AnalyticsOptions {
        isPrepared?: boolean;
        /** Runs the statement on this PostgreSQL connection, wherever the function's source is. */
        connection?: string;
    }

    /** One cursor: a second loop goes on where the first stopped. */
    interface Rows<Row = any> extends Iterable<Row> {
        /** Cancels the query, as the end of the invocation does. */
        close(): void;
    }

    // Search. Each method changes its query and returns it.

    interface Search {
        toJson(): object;
    }

    interface BoostedSearch extends Search {
        boost(factor: number): this;
    }

    interface FieldSearch extends BoostedSearch {
        field(name: string): this;
    }

    interface TermSearch extends FieldSearch {
        /** The edit distance that still matches. */
        fuzziness(distance: number): this;
        prefixLength(characters: number): this;
    }

    interface PhraseSearch extends FieldSearch {
        analyzer(name: string): this;
    }

    interface MatchSearch extends TermSearch, PhraseSearch {
        operator(operator: "and" | "or"): this;
    }

    interface IdSearch extends FieldSearch {
        addDocIds(...ids: string[]): this;
    }

    /** Bounds are inclusive by default. */
    interface RangeSearch<Bound> extends FieldSearch {
        min(bound: Bound, inclusive?: boolean): this;
        max(bound: Bound, inclusive?: boolean): this;
    }

    interface DateSearch extends FieldSearch {
        start(bound: Date | string, inclusive?: boolean): this;
        end(bound: Date | string, inclusive?: boolean): this;
        dateTimeParser(name: string): this;
    }

    interface AllSearch extends BoostedSearch {
        and(...queries: Search[]): this;
    }

    interface AnySearch extends BoostedSearch {
        or(...queries: Search[]): this;
    }

    interface BooleanSearch extends BoostedSearch {
        must(query: Search): this;
        should(query: Search): this;
        mustNot(query: Search): this;
        shouldMin(count: number): this;
    }

    interface SearchQuery {
        match(text: string): MatchSearch;
        matchPhrase(text: string): PhraseSearch;
        term(term: string): TermSearch;
        phrase(...terms: string[]): FieldSearch;
        regexp(pattern: string): FieldSearch;
        wildcard(pattern: string): FieldSearch;
        prefix(prefix: string): FieldSearch;
        queryString(query: string): BoostedSearch;
        booleanField(value: boolean): FieldSearch;
        docIds(...ids: string[]): IdSearch;
        numericRange(): RangeSearch<number>;
        termRange(): RangeSearch<string>;
        dateRange(): DateSearch;
        conjuncts(...queries: Search[]): AllSearch;
        disjuncts(...queries: Search[]): AnySearch;
        boolean(): BooleanSearch;
        matchAll(): Search;
        matchNone(): Search;
        /** The distance has a unit, as in "10km". */
        geoDistance(lon: number, lat: number, distance: string): FieldSearch;
        geoBoundingBox(leftLon: number, topLat: number, rightLon: number, bottomLat: number): FieldSearch;
        geoPolygon(points: unknown[]): FieldSearch;
    }

    interface Couchbase {
        /** With cache, the document may be as old as bucket_cache_age. */
        get<Doc>(bucket: ReadOnlyBucket<Doc>, target: Target, options?: { cache?: boolean }):
            Success<{ doc: Doc; meta: ReadMeta; res_size: number }> | Failure<"key_not_found">;
        /** Creates a document. */
        insert<Doc>(bucket: Bucket<Doc>, target: Target, doc: NoInfer<Doc>, options?: WriteOptions):
            Written | Failure<"key_already_exists">;
        /** Creates or overwrites a document. */
        upsert<Doc>(bucket: Bucket<Doc>, target: Target, doc: NoInfer<Doc>, options?: WriteOptions): Written;
        /** Overwrites a document. */
        replace<Doc>(bucket: Bucket<Doc>, target: Target, doc: NoInfer<Doc>, options?: WriteOptions):
            Written | Failure<"cas_mismatch" | "key_not_found">;
        delete(bucket: Bucket, target: Target): Written | Failure<"cas_mismatch" | "key_not_found">;
        /** Sets a document's expiry to target.expiry_date. */
        touch(bucket: Bucket, target: Target): Written | Failure<"key_not_found">;
        /** Adds 1 to the field count, creating the document if need be. */
        increment(bucket: Bucket, target: Target): Counted;
        /** Takes 1 from the field count, creating the document if need be. */
        decrement(bucket: Bucket, target: Target): Counted;
        /** Makes all the edits or none. It never creates the document. */
        mutateIn(bucket: Bucket, target: Target, specs: MutateSpec[], options?: WriteOptions):
            Written | Failure<"cas_mismatch" | "key_not_found" | "field_already_exists" | "field_not_found">;
        /** Reads parts of a document: doc has one entry for each spec. */
        lookupIn(bucket: ReadOnlyBucket, target: Target, specs: LookupSpec[]):
            Success<{ doc: LookedUp[]; meta: ReadMeta }> | Failure<"key_not_found">;
        bindingDetails(bucket: ReadOnlyBucket, target: Target):
            { access: "r" | "rw"; keyspace: { bucket: string; scope: string; collection: string } };
        MutateInSpec: MutateInSpec;
        LookupInSpec: LookupInSpec;

        n1qlQuery: typeof N1QL;
        /** Runs a statement on the analytics service. */
        analyticsQuery<Row = any>(statement: string, parameters?: QueryParameters, options?: AnalyticsOptions): Rows<Row>;
        /** Returns the hits. The options are added to the request as they are. */
        searchQuery<Hit = any>(index: string, query: Search, options?: Record<string, unknown>): Rows<Hit>;
        SearchQuery: SearchQuery;

        log: typeof log;
        curl: typeof curl;
        createTimer: typeof createTimer;
        cancelTimer: typeof cancelTimer;
        crc64: typeof crc64;
        /** Like crc64, but a string is taken without its quotes. */
        crc_64_go_iso(value: unknown): string;
        /** Encodes a string's UTF-8, an ArrayBuffer's bytes, or anything else as JSON. */
        base64Encode(value: unknown): string;
        /** Returns text, which it does not parse. */
        base64Decode(base64: string): string;
        /** The float functions use little-endian bytes. */
        base64Float32ArrayEncode(numbers: number[]): string;
        base64Float32ArrayDecode(base64: string): number[];
        base64Float64ArrayEncode(numbers: number[]): string;
        base64Float64ArrayDecode(base64: string): number[];
    }

    /** Passes instanceof Error, but is a plain object: log prints its message and stack. */
    interface Thrown<Message> {
        name: "Error";
        message: Message;
        stack: string;
    }

    type ErrorClass<Message = string> = new (message?: Message) => Thrown<Message>;
}

declare const couchbase: Millrace.Couchbase;

/** Writes each value, as JSON, to the function's log. */
declare function log(...values: unknown[]): void;

/** Makes an HTTP request. Any status is returned; a failure to get one throws CurlError. */
declare function curl(method: Millrace.Method, binding: Millrace.Url, request?: Millrace.CurlRequest): Millrace.CurlResponse;

/** Calls a global function at a date or later, and returns the reference, which null generates. The same callback and reference overwrite a timer. */
declare function createTimer<Context extends [any?]>(
    callback: (...context: Context) => void, date: Date, reference: string | null | undefined, ...context: Context): string;

/** True if the timer was pending and will not fire; false if there is none, or it is firing. */
declare function cancelTimer(callback: (context: any) => void, reference: string): boolean;

/** The CRC-64 (ISO) of an ArrayBuffer, or of any other value as JSON, in 16 hex digits. */
declare function crc64(value: unknown): string;

/** Runs a SQL++ statement at once, and streams its rows. */
declare function N1QL<Row = any>(statement: string, parameters?: Millrace.QueryParameters, options?: Millrace.QueryOptions): Millrace.Rows<Row>;

/** @deprecated Use N1QL. */
declare class N1qlQuery {
    constructor(statement: string, options?: { namedParams?: Record<string, unknown>; consistency?: Millrace.Consistency });
    /** Returns all the rows. */
    execQuery(): any[];
}

/** A document operation failed. If the store refused it, message is an object. */
declare const KVError: Millrace.ErrorClass<string | { code: number; desc: string; name: string }>;
/** A binding or a built-in was misused. */
declare const EventingError: Millrace.ErrorClass;
declare const CurlError: Millrace.ErrorClass;
declare const N1QLError: Millrace.ErrorClass;
declare const AnalyticsError: Millrace.ErrorClass;
declare const SearchError: Millrace.ErrorClass;

interface ErrorConstructor {
    /** Gives an object a stack, without the frames from the function above inwards. */
    captureStackTrace(target: object, above?: Function): void;
}
