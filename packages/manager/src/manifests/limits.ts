// Limits that keep a small file from costing much. They are far above real use.
import { isAlias, isMap, isNode, isScalar, isSeq, type Document, type Parser } from 'yaml';

interface Extent {
  readonly values: number;
  readonly height: number;
}

const DEEPEST_NESTING = 100;
const MOST_VALUES = 2_000_000;
/** A long string counts as many values. */
const CHARACTERS_PER_VALUE = 32;

export const TOO_DEEP = `this is nested more than ${DEEPEST_NESTING} levels deep`;

/** Checked while parsing, which would overflow the stack. Besides the levels, it holds the document and a scalar. */
export function isTooDeep({ stack }: Parser): boolean {
  return stack.length > DEEPEST_NESTING + 2;
}

/** A copy without what lies too deep, for a value that did not come from a file. `undefined` if all of it fits. */
export function withoutDeepParts<T>(value: T): T | undefined {
  const tooDeep: unknown[] = [];
  const copy = (part: unknown, depth: number): unknown => {
    if (typeof part !== 'object' || part === null) return part;
    if (depth >= DEEPEST_NESTING) {
      tooDeep.push(part);
      return null;
    }
    return Array.isArray(part)
      ? part.map((item) => copy(item, depth + 1))
      : Object.fromEntries(Object.entries(part).map(([key, item]) => [key, copy(item, depth + 1)]));
  };
  const pruned = copy(value, 0) as T;
  return tooDeep.length > 0 ? pruned : undefined;
}

/** The values that one file may expand to. Without it, each of many small documents could reach the limit. */
export class Allowance {
  #left: number;

  constructor(text: string) {
    this.#left = MOST_VALUES + 2 * text.length;
  }

  spendOn(document: Document.Parsed): void {
    this.#left -= countValues(document);
    if (this.#left < 0) throw new Error(`aliases add more than ${MOST_VALUES} values to this file`);
  }
}

/** Measures the document as its aliases would expand it, without expanding them. */
function countValues({ contents }: Document.Parsed): number {
  const anchors = new Map<string, Extent>();
  const measure = (node: unknown, depth: number): Extent => {
    if (depth > DEEPEST_NESTING) throw new Error(TOO_DEEP);
    if (isAlias(node)) return anchors.get(node.source) ?? unknownAnchor(node.source);
    const anchor = isNode(node) ? node.anchor : undefined;
    // So that an alias within its own anchor is refused.
    if (anchor) anchors.delete(anchor);
    const parts = partsOf(node).map((part) => measure(part, depth + 1));
    const extent = parts.reduce(
      (sum, { values, height }) => ({
        values: sum.values + values,
        height: Math.max(sum.height, height + 1),
      }),
      {
        values: isScalar(node) ? 1 + String(node.value).length / CHARACTERS_PER_VALUE : 1,
        height: 0,
      },
    );
    if (extent.height > DEEPEST_NESTING) throw new Error(TOO_DEEP);
    if (extent.values > MOST_VALUES) {
      throw new Error(`with its aliases expanded, this holds more than ${MOST_VALUES} values`);
    }
    if (anchor) anchors.set(anchor, extent);
    return extent;
  };
  return measure(contents, 0).values;
}

function partsOf(node: unknown): unknown[] {
  if (isMap(node)) return node.items.flatMap(({ key, value }) => [key, value]);
  return isSeq(node) ? node.items : [];
}

function unknownAnchor(name: string): never {
  throw new Error(`the alias *${name} does not come after the whole of an anchor &${name}`);
}
