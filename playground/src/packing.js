// Bytes in and out of compressed base 64, for the compiler's own code and for links.

/**
 * A `Response` could gather the pieces, but Firefox then logs an error for damaged input, though it is caught.
 * @param {BlobPart} part @param {CompressionStream | DecompressionStream} through
 */
async function piped(part, through) {
  const [reader, pieces] = [new Blob([part]).stream().pipeThrough(through).getReader(), /** @type {BlobPart[]} */ ([])];
  for (let next = await reader.read(); !next.done; next = await reader.read()) pieces.push(next.value);
  return new Blob(pieces);
}

/** @param {string} packed @param {CompressionFormat} format */
export function unpack(packed, format) {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return piped(bytes, new DecompressionStream(format));
}

/** @param {string} text @param {CompressionFormat} format */
export async function pack(text, format) {
  const bytes = await (await piped(text, new CompressionStream(format))).arrayBuffer();
  return btoa(Array.from(new Uint8Array(bytes), (byte) => String.fromCharCode(byte)).join(""));
}
