import { pathToFileURL } from 'node:url';

/** Puts in the place of a test file a stub that has environment.js import it. */
export default {
  process: (_source, path) => ({
    code: `import * as globals from '@jest/globals'; await importNatively(${JSON.stringify(pathToFileURL(path))}, globals);`,
  }),
};
