// What the browser keeps of a channel, in IndexedDB: its messages, this member's key and name, and the secret.

/** @import { Entry } from "./message.js" */

const VERSION = 1;

/** @type {<T>(request: IDBRequest<T>) => Promise<T>} */
const result = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

export class Store {
  #database;

  /** @param {IDBDatabase} database */
  constructor(database) {
    this.#database = database;
  }

  /** @param {string} room */
  static async open(room) {
    const request = indexedDB.open(`aye-channel-${room}`, VERSION);
    request.onupgradeneeded = () => {
      for (const name of ["batches", "settings"]) request.result.createObjectStore(name);
    };
    return new Store(await result(request));
  }

  /** @param {string} name */
  #reader(name) {
    return this.#database.transaction(name).objectStore(name);
  }

  /** @type {(name: string, change: (store: IDBObjectStore) => void) => Promise<unknown>} */
  #write(name, change) {
    return new Promise((resolve, reject) => {
      const transaction = this.#database.transaction(name, "readwrite");
      transaction.oncomplete = resolve;
      transaction.onabort = () => reject(transaction.error);
      change(transaction.objectStore(name));
    });
  }

  /** @param {string} key */
  get(key) {
    return result(this.#reader("settings").get(key));
  }

  /** @type {(key: string, value: unknown) => Promise<unknown>} */
  set(key, value) {
    return this.#write("settings", (store) => store.put(value, key));
  }

  /**
   * Two tabs that start at once end up with the same value.
   * @type {<T>(key: string, make: () => Promise<T>) => Promise<T>}
   */
  async keep(key, make) {
    if (!(await this.get(key))) {
      const value = await make();
      await this.#write("settings", (store) => {
        store.add(value, key).onerror = (event) => event.preventDefault();
      });
    }
    return this.get(key);
  }

  /** @returns {Promise<Entry[]>} */
  async entries() {
    return (await result(this.#reader("batches").getAll())).flatMap((batch) => JSON.parse(batch));
  }

  /** @type {(entries: Entry[], print: string) => Promise<unknown>} */
  add(entries, print) {
    return this.#write("batches", (store) => store.put(JSON.stringify(entries), print));
  }

  close() {
    this.#database.close();
  }
}

/** For Node, which has no IndexedDB. The messages are in the replica already. */
export class Memory {
  #settings = new Map();

  /** @param {string} key */
  async get(key) {
    return this.#settings.get(key);
  }

  /** @type {Store["set"]} */
  async set(key, value) {
    return this.#settings.set(key, value);
  }

  /** @type {Store["keep"]} */
  async keep(key, make) {
    if (!this.#settings.has(key)) this.#settings.set(key, await make());
    return this.get(key);
  }

  async entries() {
    return [];
  }

  /** @type {(entries: Entry[], print: string) => Promise<void>} */
  async add() {}

  close() {}
}
