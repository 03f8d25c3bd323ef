#!/usr/bin/env node
// Loaded apart from the rest, so that a signal that comes while the modules load is not missed.
import './signals.js';

const { runProgram } = await import('./program.js');
// Explicit, as BullMQ can leave handles open while Redis is away.
process.exit(await runProgram(process.argv));
