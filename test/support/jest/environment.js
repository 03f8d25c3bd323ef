// Jest would load all modules anew for each test file, in a sandbox, which costs most files more CPU than their tests
// do. Here it runs only the stub of transform.js, and Node itself imports the test file. So the files of one jest
// worker share their modules, and the code under test runs as it does in production.
import { fileURLToPath } from 'node:url';
import { TestEnvironment } from 'jest-environment-node';
import { register } from 'tsx/esm/api';
import { adopt } from './globals.js';

register({ tsconfig: fileURLToPath(new URL('tsconfig.json', import.meta.url)) });

export default class SharedModules extends TestEnvironment {
  async setup() {
    await super.setup();
    this.global.importNatively = (url, globals) => {
      // Jest's own does not know the source maps of tsx.
      Error.prepareStackTrace = undefined;
      adopt(globals);
      return import(url);
    };
  }

  async teardown() {
    // Or a spy would stay for the next file.
    this.moduleMocker.restoreAllMocks();
    await super.teardown();
  }
}
