export interface Setting {
  key: string;
  label: string;
  /** What the server fills in. Its type decides the control. */
  fallback: number | boolean | string;
  hint?: string;
  /** Each value's text, or values that are their own. */
  options?: Record<string, string> | string[];
}

/** The settings that have a control. Others are kept as they are. */
export const settingGroups: Record<string, Setting[]> = {
  "When a handler fails": [
    {
      key: "on_error",
      label: "On error",
      fallback: "dead_letter",
      options: { dead_letter: "Keep a dead letter", skip: "Only log it" },
    },
    { key: "retry_count", label: "Retries", fallback: 0, hint: "Further attempts after a failure" },
    { key: "retry_backoff", label: "Retry backoff", fallback: 1000, hint: "Milliseconds; each wait doubles" },
    { key: "fail_on_curl_error", label: "Fail on curl errors", fallback: false, hint: "429, 5xx or no reply" },
  ],
  Limits: [
    { key: "execution_timeout", label: "Script timeout", fallback: 60, hint: "Seconds for one invocation" },
    { key: "on_deploy_timeout", label: "OnDeploy timeout", fallback: 60, hint: "Seconds" },
    { key: "worker_count", label: "Workers", fallback: 1, hint: "Workers × threads caps calls" },
    { key: "cpp_worker_thread_count", label: "Threads for each worker", fallback: 2 },
    { key: "memory_limit", label: "Memory limit", fallback: 1024, hint: "MiB for a worker process" },
    { key: "timer_context_size", label: "Timer context size", fallback: 1024, hint: "Bytes" },
    { key: "curl_max_allowed_resp_size", label: "Largest curl response", fallback: 100, hint: "MiB; 0 is no limit" },
    { key: "app_log_max_size", label: "Log file size", fallback: 41943040, hint: "Bytes" },
    { key: "app_log_max_files", label: "Log files", fallback: 10 },
  ],
  "Reads, writes and queries": [
    {
      key: "durability",
      label: "Durability",
      fallback: "none",
      options: ["none", "majority", "majorityAndPersistActive", "persistToMajority"],
    },
    { key: "bucket_cache_size", label: "Cache size", fallback: 67108864, hint: "Bytes" },
    { key: "bucket_cache_age", label: "Cache age", fallback: 1000, hint: "Milliseconds" },
    { key: "n1ql_consistency", label: "SQL++ consistency", fallback: "none", options: ["none", "request"] },
    { key: "lcb_inst_capacity", label: "Open queries", fallback: 10, hint: "For one invocation" },
    { key: "n1ql_prepare_all", label: "Prepare all queries", fallback: false },
  ],
  Compatibility: [
    {
      key: "language_compatibility",
      label: "Language compatibility",
      fallback: "7.2.0",
      options: ["7.2.0", "6.6.2", "6.5.0", "6.0.0"],
    },
    {
      key: "on_truncate",
      label: "When a table is truncated",
      fallback: "continue",
      options: { continue: "Go on", hold: "Hold the function" },
    },
    { key: "allow_transaction_mutations", label: "Transaction documents", fallback: false, hint: "Run them too" },
    { key: "allow_sync_documents", label: "Sync Gateway documents", fallback: true, hint: "Run them too" },
    { key: "cursor_aware", label: "Cursor aware", fallback: false, hint: "For use with Sync Gateway" },
  ],
};
