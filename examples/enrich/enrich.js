// Adds the numeric form of an IPv4 range to each GeoIP record, so that lookups
// can compare numbers. The write goes back to the source, yet does not trigger
// this function again, and never replaces a newer version of the record.
function OnUpdate(doc, meta) {
  if (doc.type !== "ip_country_map") return;

  doc.ip_num_start = ipToNumber(doc.ip_start);
  doc.ip_num_end = ipToNumber(doc.ip_end);
  src[meta.id] = doc;
}

// A record with a bad address makes this throw, and becomes a dead letter.
function ipToNumber(address) {
  const octets = String(address).split(".");
  if (octets.length !== 4 || !octets.every((octet) => /^\d+$/.test(octet) && octet <= 255)) {
    throw new Error("not an IPv4 address: " + address);
  }
  return octets.reduce((number, octet) => number * 256 + Number(octet), 0);
}
