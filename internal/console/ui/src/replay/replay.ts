export interface ReplayRequest {
  since?: string;
  until?: string;
  catch_up?: boolean;
  key_prefix?: string;
  no_curl?: boolean;
}

export interface ReplayCounts {
  events: number;
  failed: number;
  latest: number;
  replaced: number;
  guard_dropped: number;
  calls_held: number;
}
