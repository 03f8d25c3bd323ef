// What `@jest/globals` gives a test file. The tsconfig.json beside this one leads there.
export { expect } from 'expect';

export let afterAll, afterEach, beforeAll, beforeEach, describe, jest, test;

/** Takes those of the test file that is about to be loaded. */
export function adopt(globals) {
  ({ afterAll, afterEach, beforeAll, beforeEach, describe, jest, test } = globals);
}
