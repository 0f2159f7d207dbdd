// Several files as one ZIP archive, uncompressed, since browsers balk at a burst of downloads.

const LARGEST = 2 ** 32 - 1;
const [VERSION, UTF8_NAMES, STORED] = [20, 0x800, 0];
const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? 0xedb88320 ^ (crc >>> 1) : crc >>> 1;
  return crc;
});

const short = (value) => [value & 255, (value >>> 8) & 255];
const long = (value) => [...short(value), ...short(value >>> 16)];
const bytes = (...fields) => new Blob([Uint8Array.from(fields.flat())]);

// `files` is a Map from names to blobs.
export async function zip(files) {
  const [parts, entries] = [[], []];
  let offset = 0;
  for (const [text, blob] of files) {
    const name = [...new TextEncoder().encode(text)];
    const sizes = [await crc32(blob), blob.size, blob.size].map(long);
    const header = [[VERSION, UTF8_NAMES, STORED, ...now()].map(short), sizes, [name.length, 0].map(short)].flat(2);
    const start = bytes(long(0x04034b50), header, name);
    parts.push(start, blob);
    entries.push(bytes(long(0x02014b50), short(VERSION), header, Array(10).fill(0), long(offset), name));
    offset += start.size + blob.size;
  }
  if (offset > LARGEST) throw new Error("Together the files are over 4 GB. Download them one by one.");
  const directory = new Blob(entries);
  const end = bytes(
    long(0x06054b50),
    long(0),
    short(files.size),
    short(files.size),
    long(directory.size),
    long(offset),
    short(0),
  );
  return new Blob([...parts, directory, end], { type: "application/zip" });
}

async function crc32(blob) {
  const data = new Uint8Array(await blob.arrayBuffer());
  let crc = -1;
  for (let i = 0; i < data.length; i++) crc = CRC_TABLE[(crc ^ data[i]) & 255] ^ (crc >>> 8);
  return ~crc;
}

// The time and the date, as MS-DOS wrote them.
function now(date = new Date()) {
  const time = (date.getHours() << 11) | (date.getMinutes() << 5);
  return [time, ((date.getFullYear() - 1980) << 9) | ((date.getMonth() + 1) << 5) | date.getDate()];
}
