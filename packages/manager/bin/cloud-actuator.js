#!/usr/bin/env node
// Checked in because npm links a command only if its file exists at install time, before any build.
import '../dist/main.js';
