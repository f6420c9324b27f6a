/** `base` with some members replaced. It is left as it is, and its methods keep their `this`. */
export function overlay<T extends object>(base: T, replaced: Partial<T>): T {
  // A frozen target could not be given other members, so the target only inherits from `base`.
  return new Proxy(Object.create(base) as T, {
    get(_target, key) {
      if (Object.hasOwn(replaced, key)) return Reflect.get(replaced, key);
      const member: unknown = Reflect.get(base, key);
      return typeof member === 'function' ? (member.bind(base) as unknown) : member;
    },
  });
}

/** `base`, with methods that can be taken from it. */
export function bound<T extends object>(base: T): { [Key in keyof T]: T[Key] } {
  return overlay(base, {});
}
