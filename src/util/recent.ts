/** A map of bounded weight. A `set` that finds it past `limit` first drops what was used longest ago, down to half. */
export class RecentMap<Key, Value> {
  /** In the order of last use. */
  private readonly values = new Map<Key, Value>();
  private weight = 0;

  constructor(
    private readonly limit: number,
    private readonly weightOf: (value: Value) => number,
  ) {}

  get(key: Key): Value | undefined {
    const value = this.values.get(key);
    if (value === undefined) return undefined;
    this.values.delete(key);
    this.values.set(key, value);
    return value;
  }

  set(key: Key, value: Value): void {
    this.delete(key);
    this.trim();
    this.weight += this.weightOf(value);
    this.values.set(key, value);
  }

  /** The last value may have taken it far past its limit. */
  trim(): void {
    if (this.weight > this.limit) this.forgetOlderHalf();
  }

  private delete(key: Key): void {
    const value = this.values.get(key);
    if (value !== undefined) this.weight -= this.weightOf(value);
    this.values.delete(key);
  }

  /** Many at once, since V8 passes over all deleted keys to reach the first. */
  private forgetOlderHalf(): void {
    for (const key of this.values.keys()) {
      if (this.weight <= this.limit / 2) return;
      this.delete(key);
    }
  }
}
