/** Makes a value when it is first asked for. */
export function lazily<T>(make: () => T): () => T {
  let value: T | undefined;
  return () => {
    value ??= make();
    return value;
  };
}

/** Makes a value once for each object, and keeps it for as long as that lives. */
export function oncePer<Key extends object, T>(make: (key: Key) => T): (key: Key) => T {
  const values = new WeakMap<Key, T>();
  return (key) => {
    if (!values.has(key)) values.set(key, make(key));
    return values.get(key) as T;
  };
}

/** Closes something once the last of its users has. */
export class Shared {
  private users = 0;

  constructor(private readonly dispose: () => void) {}

  hold(): () => Promise<void> {
    this.users++;
    return async () => {
      if (--this.users === 0) this.dispose();
    };
  }
}

/** Work that is done once for all who ask. Where another's attempt fails, a caller with tries left makes its own. */
export class SharedWork<T> {
  private attempt?: Promise<T>;

  get(make: () => Promise<T>, tries: number): Promise<T> {
    if (this.attempt)
      return this.attempt.catch((error) => (tries > 1 ? this.get(make, tries - 1) : Promise.reject(error)));
    this.attempt = make().catch((error) => {
      this.attempt = undefined;
      throw error;
    });
    return this.attempt;
  }
}
