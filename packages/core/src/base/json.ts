/** `undefined` for malformed text. The parser's own error would quote it, and it may be secret. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** A deep copy as it would arrive over the wire: plain, and without keys set to `undefined`. */
export function copyJson<T extends object>(value: T): T {
  return copy(value) as T;
}

/** By hand, because every pass makes copies. It is several times faster than text, and shares the strings. */
function copy(value: unknown): unknown {
  if (typeof value === 'string' || typeof value === 'boolean' || value === undefined) return value;
  if (Array.isArray(value)) return Array.from(value, (member) => copy(member) ?? null);
  if (!isPlain(value)) return parseJson(JSON.stringify(value));
  const result: Record<string, unknown> = {};
  for (const key of Object.keys(value)) {
    const member = copy(value[key]);
    if (member !== undefined) result[key] = member;
  }
  return result;
}

/** Assigning to a key named `__proto__` would not copy it. */
function isPlain(value: unknown): value is Record<string, unknown> {
  return (
    typeof value === 'object' &&
    value !== null &&
    Object.getPrototypeOf(value) === Object.prototype &&
    !Object.hasOwn(value, '__proto__')
  );
}

/** A deep copy without the keys that are set to null, which is how the API server stores a manifest. */
export function withoutNulls<T extends object>(value: T): T {
  return JSON.parse(JSON.stringify(value), function (this: unknown, _key, member: unknown) {
    return member === null && !Array.isArray(this) ? undefined : member;
  }) as T;
}
