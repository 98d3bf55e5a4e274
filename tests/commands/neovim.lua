-- Drives `kelvin lsp` from a real Neovim, and prints what the user would see. `editor.rs` makes the files.
-- `init.lua` is the lines in the manual, which an older Neovim cannot run.

local function say(...)
  io.stdout:write(table.concat({ ... }, " "), "\n")
end

local function ask(method, extra)
  local params = vim.tbl_extend("force", vim.lsp.util.make_position_params(0, "utf-16"), extra or {})
  local _, answer = next(assert(vim.lsp.buf_request_sync(0, "textDocument/" .. method, params, 20000)))
  return answer.result
end

local function go_to(pattern)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search(pattern) > 0, pattern)
end

-- Neovim has turned the server's UTF-16 columns into bytes by now, so the marked text shows whether they were right.
local function say_marked()
  assert(vim.wait(20000, function()
    return #vim.diagnostic.get(0) > 0
  end))
  for _, found in ipairs(vim.diagnostic.get(0)) do
    say("marked", vim.fn.getline(found.lnum + 1):sub(found.col + 1, found.end_col), found.message:match("[^\n]*"))
  end
end

local function session()
  if vim.fn.has("nvim-0.10") == 1 then
    dofile("init.lua")
  else
    local client = vim.lsp.start_client({ cmd = { "kelvin", "lsp" }, root_dir = vim.fn.getcwd() })
    local attach = function(event)
      vim.lsp.buf_attach_client(event.buf, client)
    end
    vim.api.nvim_create_autocmd("BufRead", { pattern = "*.kel", callback = attach })
  end
  vim.cmd("edit main.kel")
  say_marked()

  go_to("größe(")
  say("hover", (ask("hover").contents.value:gsub("\n", "|")))
  local target = ask("definition")[1]
  say("definition", vim.fn.fnamemodify(vim.uri_to_fname(target.uri), ":t"), target.range.start.line)
  say("references", #ask("references", { context = { includeDeclaration = true } }))
  vim.lsp.util.apply_workspace_edit(ask("rename", { newName = "länge" }), "utf-16")

  go_to("unbekannt")
  vim.cmd("normal! cwkiste.")
  go_to([[kiste\.\zs)]])
  local labels = vim.tbl_map(function(item)
    return item.label
  end, ask("completion"))
  say("completion", table.concat(labels, ","))
  vim.cmd("normal! imaß")

  local symbols = vim.tbl_map(function(symbol)
    return symbol.name
  end, ask("documentSymbol"))
  say("symbols", table.concat(symbols, ","))
  local edits = ask("formatting", { options = { tabSize = 4, insertSpaces = true } })
  vim.lsp.util.apply_text_edits(edits, vim.api.nvim_get_current_buf(), "utf-16")
  assert(vim.wait(20000, function()
    return #vim.diagnostic.get(0) == 0
  end))
  vim.cmd("silent wall")
end

local worked, problem = pcall(session)
if not worked then
  io.stderr:write(tostring(problem), "\n")
end
vim.cmd(worked and "qall!" or "cquit")
