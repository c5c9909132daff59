interface Order {
    total: number;
    tags?: string[];
}

declare const orders: Millrace.Bucket<Order>;
declare const counters: Millrace.Bucket;
declare const rates: Millrace.ReadOnlyBucket<number>;
declare const billing: Millrace.Url;
