// What `bundle.js` supplies.

declare const SAMPLES: { title: string; source: string; args: string; training: string }[];
declare const WORKER_SOURCE: string;
/** The WebAssembly, gzipped and in base 64. */
declare const PACKED_COMPILER: string;
